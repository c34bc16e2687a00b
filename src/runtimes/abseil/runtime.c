/* Abseil's CHECK and LOG(FATAL). The message's block begins with its entry, and holds its text. */
#include "runtimes/log_message.h"

#include <ctype.h>
#include <string.h>

enum {
	SEARCHED_FRAMES = 12,
	ENTRY_WORDS = 24,
	MAX_BLOCK = 64 * 1024,
};

/* An entry has the text's address, its size with a newline and a NUL, and its prefix's length. */
static bool is_message_block(struct cw_evidence *evidence, uint64_t slot, uint64_t block,
			     void *context)
{
	const char **text = context;
	char head[2], tail[2];

	(void)slot;
	if (block % evidence->dump->word || !cw_evidence_is_data(evidence, block) ||
	    cw_space_module_at(evidence->space, block))
		return false;
	for (int i = 0; i < ENTRY_WORDS; i++) {
		uint64_t start = cw_evidence_word(evidence, block, i);

		if (start - block >= MAX_BLOCK)
			continue;

		uint64_t size = cw_evidence_word(evidence, block, i + 1),
			 prefix = cw_evidence_word(evidence, block, i + 2);
		if (size < MAX_BLOCK && prefix < size && size - prefix >= sizeof(tail) &&
		    cw_dump_read(evidence->dump, start, head, sizeof(head)) == sizeof(head) &&
		    head[0] == 'F' && isdigit((unsigned char)head[1]) &&
		    cw_dump_read(evidence->dump, start + size - sizeof(tail), tail, sizeof(tail)) ==
			    sizeof(tail) &&
		    memcmp(tail, "\n", sizeof(tail)) == 0) {
			*text = cw_evidence_string(evidence, start + prefix);
			return *text != NULL;
		}
	}
	return false;
}

static bool explain(struct cw_evidence *evidence)
{
	const char *text = NULL;
	size_t depth;

	if (evidence->signal.signal != CW_SIGABRT)
		return false;
	if (cw_evidence_find(evidence, "absl::*raw_log*_internal::RawLog", &depth))
		return cw_conclude_fatal_log(evidence, "Abseil", cw_raw_log_text(evidence, depth));

	bool has_failed = cw_evidence_find(
		evidence,
		"absl::*log_internal::LogMessage::Fail* absl::*log_internal::LogMessage::Die "
		"absl::*log_internal::LogMessage*Fatal::~*",
		NULL);
	if (!has_failed && !cw_aborted_in_stripped_program(evidence))
		return false;
	cw_evidence_search(evidence, cw_evidence_stack(evidence, 0, SEARCHED_FRAMES),
			   is_message_block, &text);
	return (has_failed || text) && cw_conclude_fatal_log(evidence, "Abseil", text);
}

const struct cw_runtime cw_abseil_runtime = {
	.name = "Abseil",
	.explain = explain,
};
