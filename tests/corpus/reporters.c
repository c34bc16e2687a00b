/* Bugs that die in the program's own failure machinery, and in a library that has its own. */
#include <stdio.h>
#include <stdlib.h>

#define OWN_FRAME __attribute__((noinline))

#ifdef LIBRARY
static void (*volatile last_step)(void) = abort;

OWN_FRAME _Noreturn void vault_seal(void)
{
	last_step();
	__builtin_unreachable();
}

OWN_FRAME void vault_note(int level)
{
	if (level > 2)
		vault_seal();
	puts("noted");
}

void vault_refuse(int level)
{
	vault_note(level);
	vault_seal();
}
#else
void vault_refuse(int level);

OWN_FRAME void leave(void)
{
	abort();
}

OWN_FRAME void give_up(const char *why)
{
	puts(why);
	leave();
}

OWN_FRAME int open_port(int port)
{
	if (port < 1024)
		give_up("port");
	return port;
}

OWN_FRAME int set_quota(int quota)
{
	if (quota < 4096)
		give_up("quota");
	return quota;
}

OWN_FRAME int deposit(int sum)
{
	vault_refuse(sum);
	return sum;
}

OWN_FRAME int withdraw(int sum)
{
	vault_refuse(sum);
	return -sum;
}

int main(int argc, char **argv)
{
	int (*const bugs[])(int) = { open_port, set_quota, deposit, withdraw };

	return argc == 2 && bugs[atoi(argv[1])](7);
}
#endif
