#include "dump/word_search.h"

#include "base/cursor.h"

/* A shrunk dump has holes in its stacks, so the search goes from one dumped stretch to the next. */
bool cw_dump_search_words(struct cw_dump *dump, struct cw_range range, cw_word_match_fn *match,
			  void *context)
{
	struct cw_range dumped;
	uint8_t chunk[1024];

	for (uint64_t at = range.start; at < range.end && cw_dump_next_range(dump, at, &dumped);) {
		at = CW_MAX(at, dumped.start);
		at += -at % dump->word;
		if (at >= range.end || at < range.start)
			break;

		size_t got = cw_dump_read(dump, at, chunk, CW_MIN(sizeof(chunk), range.end - at));
		for (size_t i = 0; i + dump->word <= got; i += dump->word)
			if (match(context, at + i,
				  cw_load(chunk + i, dump->word, dump->big_endian)))
				return true;
		at = got ? at + got : CW_MAX(dumped.end, at + 1);
	}
	return false;
}
