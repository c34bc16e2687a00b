rustc -O -g -C panic=abort -C symbol-mangling-version=v0 -o prog "$src/prog.rs"
crash ./prog
