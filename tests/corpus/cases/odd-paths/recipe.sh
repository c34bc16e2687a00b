program_with_library part lib.c
# A space, a quote, a newline, a byte that is not UTF-8, an overlong name, and a file that really
# is called "... (deleted)".
folder=$(printf 'my "apps"\nv2 \377')
exe="$folder/a rather long program name (deleted)"
mkdir "$folder"
mv libpart.so "$folder/"
mv prog "$exe"
crash "./$exe"
