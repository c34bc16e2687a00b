/* Go's panics and fatal errors, read from the frames of the functions that report them. */
#include "runtimes/go/panic.h"

#include "base/text.h"

#include <inttypes.h>
#include <string.h>

/* From the runtime's type descriptors. */
enum {
	KIND_MASK = 31,
	KIND_BOOL = 1,
	KIND_UINT = 7,
	KIND_UINTPTR = 12,
	KIND_STRING = 24,
	KIND_LAST = 26,
	/* Bytes after a descriptor's first two words. */
	TYPE_FLAGS = 4,
	TYPE_ALIGNMENT = 5,
	TYPE_KIND = 7,
	FLAG_HAS_METHODS = 1,
};

enum {
	MAX_FATAL_TEXT = 1024,
	/* Words into a panic's record. Old releases have other flags, nearer to its start. */
	FIRST_FLAGS = 8,
	LAST_FLAGS = 15,
	MAX_REPANICS = 64,
};

static const char deadlock_text[] = "all goroutines are asleep - deadlock!";

struct panic {
	struct cw_range frame; /* gopanic's, which holds the record */
	const char *text;
};

static const char *read_string(struct cw_evidence *evidence, uint64_t header)
{
	return cw_evidence_text(evidence, cw_evidence_word(evidence, header, 0),
				cw_evidence_word(evidence, header, 1));
}

/* By now the runtime has replaced an error or a Stringer with its text. */
static const char *read_value(struct cw_evidence *evidence, unsigned kind, uint64_t size,
			      uint64_t data)
{
	uint64_t number;

	if (kind == KIND_STRING)
		return read_string(evidence, data);
	if (kind > KIND_UINTPTR || size < 1 || size > 8 ||
	    !cw_space_read_number(evidence->space, data, size, &number))
		return NULL;
	if (kind == KIND_BOOL)
		return number ? "true" : "false";
	if (kind < KIND_UINT)
		return cw_arena_printf(evidence->scratch, "%" PRId64,
				       cw_sign_extend(number, (unsigned)size * 8));
	return cw_arena_printf(evidence->scratch, "%" PRIu64, number);
}

/* Whether its four flags, wherever this release has them, say "recovered" and "repanicked". */
static bool was_passed_on(struct cw_evidence *evidence, uint64_t record)
{
	uint8_t flags[4];

	for (uint64_t i = FIRST_FLAGS; i <= LAST_FLAGS; i++) {
		if (cw_dump_read(evidence->dump, record + i * evidence->dump->word, flags,
				 sizeof(flags)) == sizeof(flags) &&
		    !memcmp(flags, "\1\1\0", sizeof(flags)))
			return true;
	}
	return false;
}

static unsigned type_byte(struct cw_evidence *evidence, uint64_t type, unsigned field)
{
	uint64_t byte = 0;

	cw_space_read_number(evidence->space, type + (uint64_t)2 * evidence->dump->word + field, 1,
			     &byte);
	return (unsigned)byte;
}

/* 0 unless the size and the alignment bear out that this is a type's descriptor. */
static unsigned kind_of(struct cw_evidence *evidence, uint64_t type)
{
	unsigned kind = type_byte(evidence, type, TYPE_KIND) & KIND_MASK;
	unsigned alignment = type_byte(evidence, type, TYPE_ALIGNMENT);
	uint64_t size = cw_evidence_word(evidence, type, 0);

	if (kind > KIND_LAST || !alignment || (alignment & (alignment - 1)) || size % alignment ||
	    (kind == KIND_STRING && size != (uint64_t)2 * evidence->dump->word))
		return 0;
	return kind;
}

/*
 * Since Go 1.25, a value that was recovered and panicked with again gets its text only in its first
 * record. A record's link to the one before follows its value, which is `index` words in. Only a
 * value with methods has a text, and earlier records lie further up the stack.
 */
static uint64_t first_record(struct cw_evidence *evidence, uint64_t record, int index)
{
	if (!(type_byte(evidence, cw_evidence_word(evidence, record, index), TYPE_FLAGS) &
	      FLAG_HAS_METHODS))
		return record;
	for (int i = 0; i < MAX_REPANICS; i++) {
		uint64_t earlier = cw_evidence_word(evidence, record, index + 2);

		if (earlier <= record || !was_passed_on(evidence, earlier))
			break;
		record = earlier;
	}
	return record;
}

/* fatalpanic's argument: a record with the panic's value first, or after one pointer. */
static bool is_record(struct cw_evidence *evidence, uint64_t slot, uint64_t record, void *context)
{
	struct panic *panic = context;

	if (!slot || !cw_range_has(panic->frame, record))
		return false;
	for (int i = 0; i < 2; i++) {
		if (!cw_space_module_at(evidence->space, cw_evidence_word(evidence, record, i)))
			continue;

		uint64_t first = first_record(evidence, record, i);
		uint64_t type = cw_evidence_word(evidence, first, i);
		unsigned kind = kind_of(evidence, type);
		if (!kind)
			return false;
		panic->text = read_value(evidence, kind, cw_evidence_word(evidence, type, 0),
					 cw_evidence_word(evidence, first, i + 1));
		return true;
	}
	return false;
}

/* A function's arguments, or their spill slots, are at the bottom of its caller's frame. */
static uint64_t arguments_of(const struct cw_evidence *evidence, size_t depth)
{
	const struct cw_stack_frame *caller = cw_evidence_frame(evidence, depth + 1);

	return caller ? caller->sp + (evidence->dump->arch->call_push ? 0 : evidence->dump->word)
		      : 0;
}

/* The runtime turns a fault into a call of sigpanic from the instruction that faulted. */
static bool find_fault(struct cw_evidence *evidence, size_t depth)
{
	for (const char *name; (name = cw_evidence_function(evidence, depth)); depth++) {
		if (!strcmp(name, "runtime.sigpanic") && cw_evidence_frame(evidence, depth + 1)) {
			evidence->crash->origin_frame =
				cw_evidence_listed(evidence, evidence->origin + depth + 1);
			return true;
		}
		if (strncmp(name, "runtime.", strlen("runtime.")) != 0)
			break;
	}
	return false;
}

static bool explain_panic(struct cw_evidence *evidence, size_t depth)
{
	struct panic panic = { .frame = cw_evidence_stack(evidence, depth + 1, 1) };
	struct cw_range own = cw_evidence_stack(evidence, depth, 1);
	uint64_t argument = arguments_of(evidence, depth);

	if (!is_record(evidence, argument, cw_evidence_word(evidence, argument, 0), &panic))
		cw_evidence_search(evidence, own, is_record, &panic);
	cw_set_message(evidence, panic.text);

	const char *text = panic.text ? panic.text : "";
	/* After debug.SetPanicOnFault, a fault at any address has the text of one at nil. */
	if (find_fault(evidence, depth + 1) && strstr(text, "nil pointer dereference") &&
	    !cw_evidence_find(evidence, "runtime.panicmemAddr", NULL))
		return cw_conclude(evidence, CW_CRASH_NULL_POINTER,
				   "Go panic: access through a nil pointer");
	if (!strcmp(text, "runtime error: integer divide by zero"))
		return cw_conclude(evidence, CW_CRASH_DIVISION_BY_ZERO,
				   "Go panic: integer division by zero");
	return cw_conclude(evidence, CW_CRASH_GO_PANIC, "Go panic");
}

/* The closure that prints a fatal error holds its text, which is a constant or on the heap. */
static bool is_printing_closure(struct cw_evidence *evidence, uint64_t slot, uint64_t code,
				void *context)
{
	const char **text = context;

	if (!slot || !cw_space_module_at(evidence->space, code))
		return false;
	struct cw_source_frames places = cw_symbols_lookup(evidence->symbols, code);
	const char *name = places.count ? places.items[places.count - 1].function : NULL;
	if (!name ||
	    (strcmp(name, "runtime.throw.func1") != 0 && strcmp(name, "runtime.fatal.func1") != 0))
		return false;
	*text = NULL;
	/* Newer releases capture the current panic first. */
	for (int i = 1; i <= 2 && !*text; i++) {
		if (cw_evidence_word(evidence, slot, i + 1) - 1 < MAX_FATAL_TEXT)
			*text = read_string(evidence, slot + (uint64_t)i * evidence->dump->word);
	}
	return *text != NULL;
}

static bool explain_fatal_error(struct cw_evidence *evidence, size_t depth)
{
	const char *text = "";

	if (cw_evidence_search(evidence, cw_evidence_stack(evidence, depth, 1), is_printing_closure,
			       &text))
		cw_set_message(evidence, text);
	else
		text = "";
	if (find_fault(evidence, depth))
		return cw_conclude(evidence, CW_CRASH_GO_FATAL_ERROR,
				   "a fault that Go could not turn into a panic");
	if (!strcmp(text, "stack overflow"))
		return cw_conclude(evidence, CW_CRASH_STACK_OVERFLOW,
				   "stack overflow in a goroutine");
	if (!strcmp(text, deadlock_text))
		return cw_conclude(evidence, CW_CRASH_GO_FATAL_ERROR,
				   "a deadlock of all its goroutines");
	if (strstr(text, "out of memory"))
		return cw_conclude(evidence, CW_CRASH_OUT_OF_MEMORY,
				   "Go could not allocate memory");
	return cw_conclude(evidence, CW_CRASH_GO_FATAL_ERROR, "fatal error in Go's runtime");
}

bool cw_is_go_deadlock(const struct cw_crash *crash)
{
	return crash->kind == CW_CRASH_GO_FATAL_ERROR &&
	       cw_same_text(crash->message, deadlock_text);
}

bool cw_explain_go(struct cw_evidence *evidence)
{
	size_t depth;

	if (evidence->signal.signal != CW_SIGABRT)
		return false;
	const struct cw_site *site = cw_evidence_find(
		evidence, "runtime.fatalpanic runtime.throw runtime.fatal", &depth);
	if (!site)
		return false;
	if (!strcmp(site->function, "runtime.fatalpanic"))
		return explain_panic(evidence, depth);
	return explain_fatal_error(evidence, depth);
}

bool cw_go_is_fatal_exit(struct cw_evidence *evidence)
{
	return cw_evidence_find(evidence,
				"runtime.fatalpanic* runtime.fatalthrow* runtime.sighandler", NULL);
}
