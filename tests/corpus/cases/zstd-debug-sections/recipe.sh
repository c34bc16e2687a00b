gcc -O2 -g -o prog "$src/prog.c"
objcopy --compress-debug-sections=zstd prog
crash ./prog
