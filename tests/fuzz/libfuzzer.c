/* What libFuzzer calls. $COREWALK_FUZZ_TARGET names the target. */
#include "fuzz.h"

#include "base/cursor.h"

#include <signal.h>
#include <sys/time.h>

int LLVMFuzzerInitialize(int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned seed);
size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t room);

enum {
	CPU_SECONDS_PER_INPUT = 10,
	WINDOW = 16,
	TRIES_FOR_CONTENT = 8,
};

static const struct fuzz_target *target;

/* libFuzzer's own timeout goes by the clock, and so fires on a busy machine. */
static void on_overrun(int number)
{
	(void)number;
	abort();
}

int LLVMFuzzerInitialize(int *argc, char ***argv)
{
	(void)argc;
	(void)argv;
	signal(SIGPROF, on_overrun);
	target = fuzz_find_target(getenv("COREWALK_FUZZ_TARGET"));
	return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	setitimer(ITIMER_PROF, &(struct itimerval){ .it_value.tv_sec = CPU_SECONDS_PER_INPUT },
		  NULL);
	fuzz_run(target, (struct cw_bytes){ data, size });
	return 0;
}

static size_t below(unsigned *seed, size_t limit)
{
	return (size_t)rand_r(seed) % limit;
}

/* Most of a dump is zeros that nothing reads. */
static size_t pick_place(const uint8_t *data, struct cw_range focus, unsigned *seed)
{
	size_t place = 0;

	for (int i = 0; i < TRIES_FOR_CONTENT && (!place || !data[place]); i++)
		place = focus.start + below(seed, focus.end - focus.start);
	return CW_MAX(place - below(seed, WINDOW), focus.start);
}

/* Sizes and offsets go wrong at the ends of their ranges. */
static void put_extreme(uint8_t *window, size_t size, unsigned *seed)
{
	size_t width = CW_MIN(size, (size_t)1 << (size & 3));
	uint64_t top = CW_BIT(8 * width - 1);
	const uint64_t extremes[] = {
		0, 1, top - 1, top, UINT64_MAX, UINT64_MAX - below(seed, 64)
	};

	cw_store(window, width, below(seed, 2), extremes[below(seed, CW_COUNT(extremes))]);
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned seed)
{
	struct fuzz_pair pair;

	if (!target->run_pair || !fuzz_split_pair((struct cw_bytes){ data, size }, &pair) ||
	    pair.focus.start < PAIR_HEADER_SIZE || pair.focus.start >= pair.focus.end)
		return LLVMFuzzerMutate(data, size, room);
	if (!below(&seed, 16)) {
		data[(size_t)PAIR_CHOICES * PAIR_FIELD_SIZE + below(&seed, PAIR_FIELD_SIZE)] ^=
			CW_BIT(below(&seed, 8));
		return size;
	}

	size_t start = pick_place(data, pair.focus, &seed);
	size_t length = 1 + below(&seed, CW_MIN(pair.focus.end - start, WINDOW));
	if (below(&seed, 3))
		LLVMFuzzerMutate(data + start, length, length);
	else
		put_extreme(data + start, length, &seed);
	return size;
}
