keep_frames g++ -pthread -o prog "$src/prog.cc"
crash ./prog
