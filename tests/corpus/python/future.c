/* It looks like an interpreter of a version that does not exist. */
#include <stdint.h>

__attribute__((section(".PyRuntime"))) struct {
	char cookie[8];
	uint64_t version, free_threaded;
} runtime = { "xdebugpy", 0x036300f0, 0 };

int main(void)
{
	return *(volatile int *)runtime.free_threaded;
}
