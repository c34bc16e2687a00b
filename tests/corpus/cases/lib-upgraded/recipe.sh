program_with_library codec old.c
library libcodec.new new.c -fno-toplevel-reorder
# The old library survives only in a build-id tree.
kept=$(build_id_path libcodec.so)
cp libcodec.so "$kept"
objcopy --only-keep-debug libcodec.so "$kept.debug"
crash ./prog
