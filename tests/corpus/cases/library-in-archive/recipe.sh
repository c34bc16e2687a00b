mkdir built
library built/librows.so rows.c -nostdlib -Wl,-Bsymbolic,-e,serve,--build-id,-soname,librows.so
strip -o librows.so built/librows.so
python3 "$src/pack.py" app.apk librows.so
rm librows.so
program
crash ./prog
