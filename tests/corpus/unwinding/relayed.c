#include <stdlib.h>

void relay(void (*callback)(void));

static volatile int sink;

__attribute__((noinline)) static void callback(void)
{
	abort();
}

__attribute__((noinline)) static void outer(void)
{
	relay(callback);
	sink++;
}

int main(void)
{
	outer();
	return sink;
}
