g++ -O2 -g -pthread -o prog "$src/prog.cc"
crash ./prog
