/*
 * GLib's g_error, and warnings that were made fatal. It traps or aborts in the function that logs,
 * and on the way a message becomes an array of fields on the stack: a key, a value and a length.
 */
#include "runtimes/evidence.h"

#include "base/text.h"

enum {
	SEARCHED_FRAMES = 6,
	MAX_HELPERS = 2, /* frames that may lie between the logger and the signal */
	MAX_LENGTH = 1 << 20,
};

struct message {
	uint64_t address;
	const char *text;
	struct cw_range holder; /* unless empty, the frame that must still point to the text */
};

static bool is_value(struct cw_evidence *evidence, uint64_t slot, uint64_t value, void *wanted)
{
	(void)evidence;
	(void)slot;
	return value == *(uint64_t *)wanted;
}

static bool is_message_field(struct cw_evidence *evidence, uint64_t slot, uint64_t key,
			     void *context)
{
	static const char name[] = "MESSAGE";
	struct message *message = context;

	if (!slot || !cw_space_module_at(evidence->space, key) ||
	    !cw_same_text(cw_evidence_text(evidence, key, sizeof(name)), name))
		return false;

	int64_t length =
		cw_sign_extend(cw_evidence_word(evidence, slot, 2), evidence->dump->word * 8);
	message->address = cw_evidence_word(evidence, slot, 1);
	if (length < -1 || length > MAX_LENGTH ||
	    (message->holder.end &&
	     !cw_evidence_search(evidence, message->holder, is_value, &message->address)))
		return false;
	message->text = length < 0 ? cw_evidence_string(evidence, message->address)
				   : cw_evidence_text(evidence, message->address, (uint64_t)length);
	return message->text != NULL;
}

/* Whatever else dies beneath the logger, such as a handler of the program's, has its own cause. */
static bool logger_sent_signal(const struct cw_evidence *evidence, size_t logger)
{
	size_t first = 0;

	if (cw_evidence_find_role(evidence, CW_ROLE_ABORT, &first) ||
	    cw_evidence_find(evidence, "raise gsignal", &first))
		first++;

	const struct cw_module *library =
		cw_space_module_at(evidence->space, cw_evidence_frame(evidence, logger)->pc);
	return library && logger - first <= MAX_HELPERS &&
	       cw_range_has(library->range, cw_evidence_frame(evidence, first)->pc);
}

static bool explain(struct cw_evidence *evidence)
{
	bool is_trap = evidence->signal.signal == CW_SIGTRAP;
	struct message message = { 0 };
	size_t depth;

	if (!is_trap && evidence->signal.signal != CW_SIGABRT)
		return false;

	const struct cw_site *logger = cw_evidence_find(
		evidence, "g_log_writer_default g_log_structured_array g_logv", &depth);
	if (!logger || !logger_sent_signal(evidence, depth))
		return false;

	/* This one dies after its handler has returned, so the fields are leftovers. */
	bool is_late = strcmp(logger->function, "g_logv") == 0;
	if (is_late)
		message.holder = cw_evidence_stack(evidence, 0, depth + 1);
	if (cw_evidence_search(evidence,
			       is_late ? cw_evidence_recent_stack(evidence, depth)
				       : cw_evidence_stack(evidence, depth, SEARCHED_FRAMES),
			       is_message_field, &message))
		cw_set_message(evidence, message.text);
	return cw_conclude(evidence, is_trap ? CW_CRASH_TRAP : CW_CRASH_ABORT,
			   "the program logged a fatal error through GLib");
}

const struct cw_runtime cw_glib_runtime = {
	.name = "GLib",
	.explain = explain,
};
