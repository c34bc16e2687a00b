program_with_library cache cache.c
crash prlimit --core=$((1 << 20)) ./prog
