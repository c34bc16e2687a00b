/* A library that stands between two functions of relayed.c, and whose file is then deleted. */
static volatile int sink;

__attribute__((noinline)) static void inner_relay(void (*callback)(void))
{
	callback();
	sink++;
}

void relay(void (*callback)(void));
void relay(void (*callback)(void))
{
	inner_relay(callback);
	sink++;
}
