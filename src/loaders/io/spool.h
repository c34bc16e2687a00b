/* For a dump that must be read in any order: what a decoder gives, in a nameless temporary file. */
#pragma once

#include "loaders/io/decoder.h"

bool cw_source_from_spool(struct cw_decoder *decoder, struct cw_source **ret,
			  struct cw_error *error);
