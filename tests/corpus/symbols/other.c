/* A second unit, whose one large function nothing calls: a linker may discard it. */
#include "probe.h"

extern volatile int sink;

static INLINED void filler(void)
{
	sink = 3;
	__asm__ volatile(".skip 0x400");
}

// clang-format off
#define FOUR(x) x; x; x; x
// clang-format on
void unused(void)
{
	FOUR(FOUR(FOUR(filler())));
}

__attribute__((used, retain)) void other(void)
{
	PROBE(other_probe); /* at other */
	sink = 4;
}
