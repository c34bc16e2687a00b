link_with_gaps() {
	clang-19 -O1 -g -fno-inline -fno-optimize-sibling-calls -fuse-ld=lld -Wl,--build-id \
		-Wl,-z,max-page-size=65536 "$@"
}
link_with_gaps -fPIC -shared -o libplugin.so "$src/plugin.c"
link_with_gaps -o prog "$src/prog.c" -L. -lplugin -Wl,-rpath,"\$ORIGIN"
crash ./prog
