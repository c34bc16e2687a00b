# Needs no privileges: runs from a private tree with its own loader and libc, then moves that tree
# under rootfs/, so that every path in the core exists only below the sysroot.
top=$(pwd -P)
mkdir -p ctr/lib ctr/app
cp -L "$(gcc -print-file-name=libc.so.6)" "$(gcc -print-file-name=ld-linux-x86-64.so.2)" ctr/lib/
library ctr/lib/libsvc.so svc.c
program -Lctr/lib -lsvc -Wl,-rpath,"$top/ctr/lib" \
	-Wl,--dynamic-linker="$top/ctr/lib/ld-linux-x86-64.so.2"
mv prog ctr/app/
crash "$top/ctr/app/prog"
mkdir -p "rootfs$top"
mv ctr "rootfs$top/"
