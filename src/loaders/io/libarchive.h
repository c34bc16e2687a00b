/* zstd, xz, lz4, bzip2, tar and zip, through libarchive, which is loaded on demand. */
#pragma once

#include "loaders/io/decoder.h"

/* NULL on failure. */
struct cw_decoder *cw_libarchive_decoder(enum cw_file_kind wrapping, struct cw_error *error);
