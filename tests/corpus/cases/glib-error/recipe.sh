# shellcheck disable=SC2046 # the flags are several words
program -DG_LOG_USE_STRUCTURED $(pkg-config --cflags --libs glib-2.0)
crash ./prog
