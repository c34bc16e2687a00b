/* A thread that waits for a mutex that it holds. */
#include <pthread.h>

static pthread_mutex_t accounts = PTHREAD_MUTEX_INITIALIZER;

static void transfer(void)
{
	pthread_mutex_lock(&accounts);
}

int main(void)
{
	pthread_mutex_lock(&accounts);
	transfer();
	return 0;
}
