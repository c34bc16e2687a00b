#include "runtimes/go/waits.h"

#include "base/text.h"

enum {
	MAX_DEPTH = 6, /* of the function that tells the operation */
	MAX_FRAME_WORDS = 64,
	/* In words. Since Go 1.26 a sudog has its element and its channel twice each. */
	SUDOG_G = 0,
	SUDOG_ELEMENT = 3,
	/* A channel's two queues lie among these, each a first and a last sudog. */
	FIRST_QUEUE_WORD = 7,
	LAST_QUEUE_WORD = 12,
};

struct operation {
	const char *function;
	enum cw_wait_kind kind;
	uint8_t semaphore; /* its offset in the lock */
	bool has_many_channels;
};

static const struct operation operations[] = {
	{ "runtime.chanrecv", CW_WAIT_CHANNEL },
	{ "runtime.chansend", CW_WAIT_CHANNEL },
	{ "runtime.selectgo", CW_WAIT_CHANNEL, .has_many_channels = true },
	{ "sync.(*Mutex).lockSlow", CW_WAIT_MUTEX, 4 },
	{ "internal/sync.(*Mutex).lockSlow", CW_WAIT_MUTEX, 4 },
	{ "sync.(*RWMutex).Lock", CW_WAIT_RWLOCK, 8 },
	{ "sync.(*RWMutex).RLock", CW_WAIT_RWLOCK, 12 },
};

static const struct operation *operation_at(struct cw_go_waits *waits, uint64_t address)
{
	static const struct operation none;
	const struct operation *found = cw_map_get(&waits->operations, address);

	if (found)
		return found;

	struct cw_source_frames calls = cw_symbols_peek(waits->symbols, address);
	found = &none;
	for (size_t i = 0; calls.count && i < CW_COUNT(operations); i++)
		if (cw_same_text(calls.items[0].function, operations[i].function))
			found = &operations[i];
	cw_map_put(&waits->operations, address, found);
	return found;
}

/* It is believed only if one of its queues leads back to it. */
static bool is_channel(struct cw_dump *dump, uint64_t channel, int64_t field_in_sudog)
{
	for (int64_t i = FIRST_QUEUE_WORD; channel && i <= LAST_QUEUE_WORD; i++)
		if (cw_dump_word_at(dump, cw_dump_word_at(dump, channel, i), field_in_sudog) ==
		    channel)
			return true;
	return false;
}

static uint64_t channel_of(struct cw_dump *dump, const struct cw_go_goroutine *goroutine)
{
	/* Between the element and the channel lie 24 bytes of times and flags, and three links. */
	int64_t first = SUDOG_ELEMENT + 1 + 24 / dump->word + 3;

	if (cw_dump_word_at(dump, goroutine->waiting, SUDOG_G) != goroutine->address)
		return 0;
	for (int64_t field = first; field <= first + 2; field += 2) {
		uint64_t channel = cw_dump_word_at(dump, goroutine->waiting, field);
		if (is_channel(dump, channel, field))
			return channel;
	}
	return 0;
}

/* The caller of runtime.gopark holds the sudog. One that was released has no element. */
static uint64_t semaphore_of(struct cw_dump *dump, const struct cw_go_goroutine *goroutine,
			     struct cw_range frames)
{
	uint64_t words = CW_MIN((frames.end - frames.start) / dump->word, MAX_FRAME_WORDS);

	for (int64_t i = 0; i < (int64_t)words; i++) {
		uint64_t sudog = cw_dump_word_at(dump, frames.start, i);
		if (cw_range_has(goroutine->stack, sudog) ||
		    cw_dump_word_at(dump, sudog, SUDOG_G) != goroutine->address)
			continue;

		uint64_t element = cw_dump_word_at(dump, sudog, SUDOG_ELEMENT);
		if (element)
			return element;
	}
	return 0;
}

static void find_lock(struct cw_go_waits *waits, const struct cw_go_goroutine *goroutine,
		      struct cw_range frames, uint8_t offset, struct cw_wait *wait)
{
	uint64_t semaphore = semaphore_of(waits->space->dump, goroutine, frames);
	struct cw_symbol variable;

	wait->address = semaphore > offset ? semaphore - offset : 0;
	if (cw_symbols_at(waits->symbols, wait->address, &variable) &&
	    variable.range.start == wait->address)
		wait->name = variable.name;
}

struct cw_wait cw_go_wait_of(struct cw_go_waits *waits, const struct cw_go_goroutine *goroutine,
			     const struct cw_stack *stack)
{
	const struct cw_stack_frame *frames = stack->frames.items;

	for (size_t depth = 1; depth < CW_MIN(stack->frames.count, MAX_DEPTH); depth++) {
		const struct operation *operation =
			operation_at(waits, cw_lookup_address(&frames[depth]));
		struct cw_wait wait = { .kind = operation->kind };

		if (operation->semaphore)
			find_lock(waits, goroutine,
				  (struct cw_range){ frames[1].sp, frames[depth].sp },
				  operation->semaphore, &wait);
		else if (operation->kind && !operation->has_many_channels)
			wait.address = channel_of(waits->space->dump, goroutine);
		/* A goroutine may also pause within an operation, as to help the collector. */
		if (wait.address || (operation->kind && depth == 1))
			return wait;
	}
	return (struct cw_wait){ 0 };
}
