gcc -O2 -g -o prog "$cases/inlined.c"
objcopy --compress-debug-sections=zstd prog
crash ./prog
