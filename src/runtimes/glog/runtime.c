/* glog's CHECK and LOG(FATAL). It builds a fatal message in a static block, for that use alone. */
#include "runtimes/log_message.h"

#include <ctype.h>
#include <string.h>

enum {
	SEARCHED_FRAMES = 12,
	TEXT_OFFSET = 4, /* after the saved errno */
	TEXT_SIZE = 30001,
	STREAM_WORDS = 16, /* within which the stream that follows has its buffer's pointers */
};

/* The stream's own pointers to the start and the end of what it wrote prove the layout. */
static bool is_message_block(struct cw_evidence *evidence, uint64_t slot, uint64_t block,
			     void *context)
{
	const char **text = context;
	uint64_t start = block + TEXT_OFFSET, stream = start + TEXT_SIZE;

	(void)slot;
	stream += -stream % evidence->dump->word;
	if (!cw_evidence_is_data(evidence, block) || !cw_space_module_at(evidence->space, block) ||
	    !cw_evidence_is_data(evidence, stream))
		return false;
	for (int i = 0; i < STREAM_WORDS; i++) {
		uint64_t size = cw_evidence_word(evidence, stream, i + 1) - start;

		if (cw_evidence_word(evidence, stream, i) == start && size < TEXT_SIZE &&
		    TEXT_SIZE - (cw_evidence_word(evidence, stream, i + 2) - start) <=
			    TEXT_OFFSET) {
			*text = cw_evidence_text(evidence, start, size);
			return *text != NULL;
		}
	}
	return false;
}

/* "F20260131 12:00:00.000000 4711 store.cc:45] " */
static const char *without_prefix(const char *text)
{
	const char *end = text ? strstr(text, "] ") : NULL;

	return end && *text == 'F' && isdigit((unsigned char)text[1]) ? end + 2 : text;
}

static bool explain(struct cw_evidence *evidence)
{
	const char *text = NULL;
	size_t depth;

	if (evidence->signal.signal != CW_SIGABRT)
		return false;
	if (cw_evidence_find(evidence, "google::RawLog__", &depth))
		return cw_conclude_fatal_log(evidence, "glog", cw_raw_log_text(evidence, depth));

	/* A sink or an allocation that aborts beneath any other function is not the log's doing. */
	bool has_failed = cw_evidence_find(
		evidence, "google::LogMessage::Fail google::LogMessageFatal::~*", NULL);
	if (!has_failed && !cw_evidence_find(evidence, "google::LogMessage::~*", NULL) &&
	    !cw_aborted_in_stripped_program(evidence))
		return false;
	cw_evidence_search(evidence, cw_evidence_stack(evidence, 0, SEARCHED_FRAMES),
			   is_message_block, &text);
	return (has_failed || text) &&
	       cw_conclude_fatal_log(evidence, "glog", without_prefix(text));
}

const struct cw_runtime cw_glog_runtime = {
	.name = "glog",
	.explain = explain,
	.read_details = cw_check_details,
};
