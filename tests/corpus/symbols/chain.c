/* Two inlined calls in one function. It needs no C library. */
#include "probe.h"

volatile int sink;

static INLINED void innermost(int value)
{
	sink = value;
	PROBE(chain_probe); /* at innermost */
	sink = value + 1;
}

static INLINED void middle(int value)
{
	innermost(value * 3); /* at middle */
	sink = value;
}

KEPT void outer(int value)
{
	sink = 1;
	middle(value + 2); /* at outer */
	sink = 2;
}

int main(void)
{
	outer(sink);
	return 0;
}
