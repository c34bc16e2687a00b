/*
 * Rust's panics. The function that runs the panic hook, and then aborts or starts to unwind, keeps
 * the hook's argument in its frame: a reference to the payload, which lies in its caller's frame,
 * and one to the source location. That shape shows in a stripped program too.
 */
#include "runtimes/rust/panic.h"

#include "base/cursor.h"
#include "base/text.h"
#include "runtimes/rust/allocation.h"

#include <inttypes.h>
#include <string.h>

enum {
	MAX_DEPTH = 16,
	MAX_HOOK_FRAME = 1024,
	MAX_PATH = 1024,
	MAX_TEXT = 1 << 30,
	MAX_EXCEPTION_WORDS = 12,
	MAX_HEAP_SEARCH = 512 * 1024 * 1024,
};

static const char panic_at[] = "Rust panic at ";

struct panic {
	size_t depth; /* of the frame being searched */
	const char *location, *text;
};

static bool is_in_module(const struct cw_evidence *evidence, uint64_t address)
{
	return cw_space_module_at(evidence->space, address) != NULL;
}

/* core::panic::Location: the file's name and length, then the line and the column. */
static const char *read_location(struct cw_evidence *evidence, uint64_t address)
{
	uint64_t numbers = address + (uint64_t)2 * evidence->dump->word, line, column;
	uint64_t name = cw_evidence_word(evidence, address, 0),
		 length = cw_evidence_word(evidence, address, 1);

	if (!is_in_module(evidence, name) || length < 3 || length > MAX_PATH ||
	    !cw_space_read_number(evidence->space, numbers, 4, &line) ||
	    !cw_space_read_number(evidence->space, numbers + 4, 4, &column) || !line || !column)
		return NULL;
	const char *file = cw_evidence_text(evidence, name, length);
	if (!file || strlen(file) != length ||
	    (strcmp(file + length - 3, ".rs") != 0 && file[length - 1] != '>'))
		return NULL;
	return cw_arena_printf(evidence->scratch, "%s:%" PRIu64 ":%" PRIu64, file, line, column);
}

/* The order of a String's three fields changes between releases. Its length is the least. */
static const char *read_string(struct cw_evidence *evidence, uint64_t address)
{
	uint64_t least = UINT64_MAX, greatest = 0;

	for (int i = 0; i < 3; i++) {
		uint64_t field = cw_evidence_word(evidence, address, i);

		least = CW_MIN(least, field);
		greatest = CW_MAX(greatest, field);
	}
	return least < MAX_TEXT ? cw_evidence_text(evidence, greatest, least) : NULL;
}

/* The runtime's own wrapper: the String, and a reference to its format in a caller's frame. */
static const char *read_formatted(struct cw_evidence *evidence, uint64_t data)
{
	struct cw_range stack = cw_evidence_stack(evidence, 0, MAX_DEPTH);

	if (cw_range_has(stack, cw_evidence_word(evidence, data, 3)))
		return read_string(evidence, data);
	if (cw_range_has(stack, cw_evidence_word(evidence, data, 0)))
		return read_string(evidence, data + evidence->dump->word);
	return NULL;
}

/*
 * The panic macros make a &str or a String. Link-time optimisation may leave only a reference to
 * what wraps it. The vtable gives the size.
 */
static const char *read_payload(struct cw_evidence *evidence, uint64_t data, uint64_t vtable)
{
	uint64_t word = evidence->dump->word, size = cw_evidence_word(evidence, vtable, 1);

	if (size == 4 * word)
		return read_formatted(evidence, data);
	if (size == 3 * word)
		return read_string(evidence, data);
	if (size != 2 * word || !is_in_module(evidence, cw_evidence_word(evidence, data, 0)))
		return NULL;
	return cw_evidence_text(evidence, cw_evidence_word(evidence, data, 0),
				cw_evidence_word(evidence, data, 1));
}

static bool is_any_vtable(struct cw_evidence *evidence, uint64_t vtable)
{
	uint64_t alignment = cw_evidence_word(evidence, vtable, 2);

	return alignment && alignment <= 64 && !(alignment & (alignment - 1)) &&
	       is_in_module(evidence, cw_evidence_word(evidence, vtable, 3));
}

static bool is_hook_argument(struct cw_evidence *evidence, uint64_t slot, uint64_t data,
			     void *context)
{
	struct panic *panic = context;

	if (!slot || !cw_range_has(cw_evidence_stack(evidence, panic->depth + 1, 1), data))
		return false;
	uint64_t vtable = cw_evidence_word(evidence, slot, 1);
	if (!is_in_module(evidence, vtable) || !is_any_vtable(evidence, vtable))
		return false;
	/* Releases before 1.81 keep the unformatted message between the two. */
	for (int i = 2; i <= 3; i++) {
		uint64_t location = cw_evidence_word(evidence, slot, i);

		panic->location =
			is_in_module(evidence, location) ? read_location(evidence, location) : NULL;
		if (panic->location) {
			panic->text = read_payload(evidence, data, vtable);
			return true;
		}
	}
	return false;
}

static bool search_frame(struct cw_evidence *evidence, size_t depth, struct panic *panic)
{
	struct cw_range frame = cw_evidence_stack(evidence, depth, 1);

	panic->depth = depth;
	return frame.end - frame.start <= MAX_HOOK_FRAME &&
	       cw_evidence_search(evidence, frame, is_hook_argument, panic);
}

static bool search_unnamed_frames(struct cw_evidence *evidence, struct panic *panic)
{
	for (size_t depth = 0; depth < MAX_DEPTH && cw_evidence_frame(evidence, depth + 1);
	     depth++) {
		if (!cw_evidence_function(evidence, depth) && search_frame(evidence, depth, panic))
			return true;
	}
	return false;
}

/* A panic that is unwinding. */
struct exception {
	uint64_t address;
	size_t catcher; /* the depth of the frame at which it was to stop */
	const char *text;
};

struct exception_search {
	uint64_t known; /* one to pass over */
	struct exception found;
};

/* An exception begins with its class. The unwinder's own words follow, then the boxed payload. */
static bool is_exception(struct cw_evidence *evidence, uint64_t slot, uint64_t value, void *context)
{
	struct exception_search *search = context;
	struct exception *found = &search->found;
	uint64_t word = evidence->dump->word;
	uint8_t class[8];

	cw_store(class, word, evidence->dump->big_endian, value);
	if (!slot || slot == search->known ||
	    (memcmp(class, "MOZ", 4) != 0 && memcmp(class, "TSUR", 4) != 0) ||
	    !cw_evidence_depth_of(evidence, cw_evidence_word(evidence, slot + 8, 2),
				  &found->catcher))
		return false;
	for (int i = 4; i < MAX_EXCEPTION_WORDS; i++) {
		uint64_t data = cw_evidence_word(evidence, slot, i);
		uint64_t vtable = cw_evidence_word(evidence, slot, i + 1);

		if (cw_evidence_is_data(evidence, data) && !is_in_module(evidence, data) &&
		    is_in_module(evidence, vtable) && is_any_vtable(evidence, vtable)) {
			found->address = slot;
			found->text = read_payload(evidence, data, vtable);
			return found->text != NULL;
		}
	}
	return false;
}

/*
 * Nothing points to a panic that is unwinding, but it is a block of some heap, and names a frame of
 * this stack. It lies far in if a backtrace was printed first, as that reads the debug information.
 */
static struct exception find_exception(struct cw_evidence *evidence, uint64_t known)
{
	struct exception_search search = { .known = known };

	return cw_evidence_search_heaps(evidence, MAX_HEAP_SEARCH, is_exception, &search)
		       ? search.found
		       : (struct exception){ 0 };
}

static const char *join_lines(struct cw_evidence *evidence, const char *first, const char *rest)
{
	return first && rest ? cw_arena_printf(evidence->scratch, "%s\n%s", first, rest) : rest;
}

/* A panic that cannot unwind further causes another, which says only that. */
static bool conclude_panic(struct cw_evidence *evidence, const struct panic *panic)
{
	bool is_in_cleanup = cw_same_text(panic->text, "panic in a destructor during cleanup");

	if (!is_in_cleanup &&
	    !cw_same_text(panic->text, "panic in a function that cannot unwind")) {
		cw_set_message(evidence, panic->text);
		return cw_conclude(evidence, CW_CRASH_RUST_PANIC, "%s%s", panic_at,
				   panic->location);
	}

	/* The destructor ran for one panic, and raised a second that was stopped sooner. */
	struct exception one = find_exception(evidence, 0), other = { 0 };
	if (is_in_cleanup && one.text)
		other = find_exception(evidence, one.address);
	const char *first = one.catcher >= other.catcher ? one.text : other.text;
	const char *second = one.catcher >= other.catcher ? other.text : one.text;

	cw_set_message(evidence,
		       join_lines(evidence, first, join_lines(evidence, second, panic->text)));
	return cw_conclude(evidence, CW_CRASH_RUST_PANIC, "Rust %s", panic->text);
}

static bool conclude_out_of_memory(struct cw_evidence *evidence)
{
	return cw_conclude(evidence, CW_CRASH_OUT_OF_MEMORY, "Rust could not allocate memory");
}

bool cw_explain_rust(struct cw_evidence *evidence)
{
	struct panic panic = { 0 };
	size_t depth;

	if (evidence->signal.signal != CW_SIGABRT && evidence->signal.signal != CW_SIGILL &&
	    evidence->signal.signal != CW_SIGTRAP)
		return false;
	if (cw_evidence_find(evidence, "alloc::alloc::handle_alloc_error*", NULL))
		return conclude_out_of_memory(evidence);

	bool is_named = cw_evidence_find(evidence, "std::panicking::*panic_with_hook", &depth);
	if (!(is_named ? search_frame(evidence, depth, &panic)
		       : search_unnamed_frames(evidence, &panic)))
		return is_named ? cw_conclude(evidence, CW_CRASH_RUST_PANIC, "Rust panic")
				: cw_rust_allocation_failed(evidence) &&
					  conclude_out_of_memory(evidence);
	return conclude_panic(evidence, &panic);
}

void cw_rust_panic_details(const struct cw_crash *crash, struct cw_arena *arena,
			   struct cw_crash_details *details)
{
	if (!crash->summary || !cw_starts_with(crash->summary, panic_at))
		return;

	const char *place = crash->summary + strlen(panic_at);
	details->location = basename(place);
	details->path = cw_arena_strndup(arena, place, strcspn(place, ":"));
}
