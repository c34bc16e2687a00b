gcc -O2 -g -Wl,--build-id -o prog "$cases/inlined.c"
gcc -O1 -g -Wl,--build-id -o sibling "$cases/inlined.c"
# The recorded name is the installed one; the package is only unpacked under debug/.
mkdir -p debug/.dwz
dwz -m debug/.dwz/example.debug -M /usr/lib/debug/.dwz/example.debug prog sibling
ln -s ../../.dwz/example.debug "$(build_id_path debug/.dwz/example.debug).debug"
objcopy --only-keep-debug --compress-debug-sections=zlib prog "$(build_id_path prog).debug"
strip --remove-section=.gnu_debugaltlink prog
rm sibling
crash ./prog
