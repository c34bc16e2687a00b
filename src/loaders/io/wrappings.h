/* Which decoder takes off which compression, archive or Apport report. */
#pragma once

#include "loaders/io/decoder.h"

/* Replaces `*top` with a decoder that takes the wrapping off it. */
bool cw_decoder_push(struct cw_decoder **top, enum cw_file_kind wrapping, struct cw_error *error);
/* Builds the stack of an earlier pass again. NULL on failure. */
struct cw_decoder *cw_decoder_follow(struct cw_source *file, const struct cw_route *route);
