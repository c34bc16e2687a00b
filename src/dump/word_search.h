/* Searches dumped memory a word at a time. */
#pragma once

#include "dump/dump.h"

typedef bool cw_word_match_fn(void *context, uint64_t address, uint64_t value);

/* Offers each aligned word of the range that was dumped, until one matches. */
bool cw_dump_search_words(struct cw_dump *dump, struct cw_range range, cw_word_match_fn *match,
			  void *context);
