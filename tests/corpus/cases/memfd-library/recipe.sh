library libplugin.so plugin.c
program -ldl
crash ./prog
