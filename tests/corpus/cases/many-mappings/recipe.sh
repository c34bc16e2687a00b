program_with_library part lib.c
crash ./prog
