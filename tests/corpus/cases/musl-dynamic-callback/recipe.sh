keep_frames musl-gcc -o prog "$src/prog.c"
crash ./prog
