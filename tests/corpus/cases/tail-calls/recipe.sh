gcc -O2 -g -o prog "$src/prog.c"
crash ./prog
