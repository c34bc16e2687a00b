/* Parses a JSON object whose one long array would take gigabytes as a tree. */
#pragma once

#include "base/util.h"

#include <jansson.h>

typedef void cw_json_item_fn(void *context, const json_t *item);

/*
 * As json_loadb, but the items of the array at `key` go to `visit` one by one, and the object has
 * an empty array there.
 */
json_t *cw_load_json_in_pieces(struct cw_bytes text, const char *key, cw_json_item_fn *visit,
			       void *context, json_error_t *problem);
