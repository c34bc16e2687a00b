/* usage: threads COUNT. Each is parked under 30 frames of 64 functions, in an order of its own. */
#include <pthread.h>
#include <stdint.h>
#include <stdlib.h>
#include <unistd.h>

enum {
	DEPTH = 30
};

typedef void step_fn(int depth, unsigned seed);

static pthread_barrier_t ready;
static volatile unsigned sink;
static step_fn *const table[64];

static inline void step(int depth, unsigned seed)
{
	if (depth > 1) {
		table[seed >> 26](depth - 1, seed * 1664525U + 1013904223U);
		return;
	}
	pthread_barrier_wait(&ready);
	for (;;)
		pause();
}

// clang-format off
#define ROW(X, a) X(a##0) X(a##1) X(a##2) X(a##3) X(a##4) X(a##5) X(a##6) X(a##7)
#define ALL(X) ROW(X, 0) ROW(X, 1) ROW(X, 2) ROW(X, 3) ROW(X, 4) ROW(X, 5) ROW(X, 6) ROW(X, 7)
// clang-format on
#define DEFINE(n)                                                            \
	__attribute__((noinline)) static void f##n(int depth, unsigned seed) \
	{                                                                    \
		step(depth, seed);                                           \
		sink += 0##n;                                                \
	}
#define ENTRY(n) f##n,

ALL(DEFINE)
static step_fn *const table[64] = { ALL(ENTRY) };

static void *start(void *number)
{
	f00(DEPTH, (unsigned)(uintptr_t)number * 2654435761U);
	return NULL;
}

int main(int argc, char **argv)
{
	pthread_attr_t attributes;
	pthread_t thread;

	if (argc != 2)
		return 2;

	unsigned count = (unsigned)strtoul(argv[1], NULL, 10);
	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, 64 << 10);
	pthread_barrier_init(&ready, NULL, count);
	for (uintptr_t i = 1; i < count; i++)
		if (pthread_create(&thread, &attributes, start, (void *)i) != 0)
			return 1;
	pthread_barrier_wait(&ready);
	sleep(1);
	abort();
}
