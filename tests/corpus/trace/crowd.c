/* Five threads wait in one place, while the first crashes after 100 rounds of a recursion. */
#include <pthread.h>
#include <unistd.h>

enum {
	IDLERS = 5,
	ROUNDS = 100
};

static volatile int sink, *volatile nowhere;
static int waiting;

static int pong(int left);

static int ping(int left)
{
	if (!left)
		return *nowhere; // NOLINT(clang-analyzer-core.NullDereference)
	return pong(left) + sink;
}

static int pong(int left)
{
	return ping(left - 1) ^ sink;
}

static void *idle(void *argument)
{
	__atomic_add_fetch(&waiting, 1, __ATOMIC_SEQ_CST);
	while (!sink)
		pause();
	return argument;
}

int main(void)
{
	pthread_t thread;

	for (int i = 0; i < IDLERS; i++)
		pthread_create(&thread, NULL, idle, NULL);
	do
		usleep(200000);
	while (__atomic_load_n(&waiting, __ATOMIC_SEQ_CST) < IDLERS);
	return ping(ROUNDS + sink);
}
