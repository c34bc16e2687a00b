gcc -O2 -g -gdwarf-5 -gsplit-dwarf -c -o prog.o "$cases/inlined.c"
gcc -o prog prog.o
crash ./prog
