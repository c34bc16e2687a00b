/* A watchdog sends SIGABRT to a thread whose nearest frames do not say that it waits. */
#include <pthread.h>
#include <signal.h>
#include <sys/syscall.h>
#include <unistd.h>

static void *watch(void *thread)
{
	usleep(50000);
	pthread_kill(*(pthread_t *)thread, SIGABRT);
	pause();
	return NULL;
}

static void descend(int depth)
{
	if (depth)
		descend(depth - 1);
	else
		syscall(SYS_ppoll, NULL, 0, NULL, NULL, 0);
}

int main(void)
{
	pthread_t self = pthread_self(), watchdog;

	pthread_create(&watchdog, NULL, watch, &self);
	descend(8);
	return 1;
}
