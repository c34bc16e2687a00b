gcc -O2 -g -gdwarf-5 -gsplit-dwarf -c -o prog.o "$src/prog.c"
gcc -o prog prog.o
crash ./prog
