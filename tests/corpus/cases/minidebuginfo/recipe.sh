program
objcopy --only-keep-debug prog mini
strip --strip-debug mini
xz mini
strip prog
objcopy --add-section .gnu_debugdata=mini.xz prog
rm mini.xz
crash ./prog
