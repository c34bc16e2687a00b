/*
 * Finds what a report holds of its process's environment and data. Only the dump can tell, so the
 * report keeps the list: it can then be masked at any later time, saved or not.
 */
#pragma once

#include "analysis/trace.h"

#include <string.h>

enum {
	/* So many bytes of a value in a row are no coincidence. */
	CW_TELLING_RUN = 8,
};

/* With this a summary begins to quote the text that a bad pointer's bytes spell. */
#define CW_SPELLING_CLAUSE ", which spells \""

/* Fills the report's `private_texts`. */
void cw_find_private_texts(struct cw_analysis *analysis);
/* Where `secret` next occurs in `text`, from `from` on. A short one counts only as a whole word. */
const char *cw_find_secret(const char *text, const char *from, struct cw_bytes secret);

/* The first CW_TELLING_RUN bytes as a key. */
static inline uint64_t cw_run_key(const void *bytes)
{
	uint64_t key;

	memcpy(&key, bytes, sizeof(key));
	return key;
}
