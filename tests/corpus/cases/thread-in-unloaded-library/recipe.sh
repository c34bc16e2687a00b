library libgc.so gc.c
program -pthread
crash ./prog
