/*
 * The core in one of Ubuntu's .crash files. It follows the line "CoreDump: base64", compressed, in
 * indented lines that are each encoded on their own.
 */
#pragma once

#include "loaders/io/decoder.h"

/* NULL on failure. */
struct cw_decoder *cw_apport_decoder(struct cw_error *error);
