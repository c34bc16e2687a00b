#include <pthread.h>
#include <unistd.h>
volatile int rounds;
static void *collect(void *arg)
{
	for (;;) {
		usleep(400000);
		rounds++;
	}
}
void start_collector(void)
{
	pthread_t t;
	pthread_create(&t, 0, collect, 0);
}
