/* Reads dicts, and the attributes of instances, which are kept like a dict's entries. */
#pragma once

#include "runtimes/python/image.h"

/* Rows of words. Each has a key and then its value, unless the values are kept apart. */
struct cw_python_entries {
	uint64_t address, rows;
	unsigned row_words;
	uint64_t values; /* the address of their array, or 0 */
};

struct cw_python_entries cw_python_dict_entries(struct cw_python *python, uint64_t dict);
/* The value that the instance itself has under that name; 0 if it has none. */
uint64_t cw_python_attribute(struct cw_python *python, uint64_t object, const char *name);
