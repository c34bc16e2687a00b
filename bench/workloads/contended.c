/*
 * Cannot deadlock, as no thread waits while it holds a lock. Yet each lock keeps changing hands and
 * its holders keep exiting, so a look that mixes two instants would find cycles and lost holders.
 */
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>

enum {
	THREADS = 12,
	ROUNDS = 200
};

static pthread_mutex_t mutexes[2] = { PTHREAD_MUTEX_INITIALIZER, PTHREAD_MUTEX_INITIALIZER };
static pthread_rwlock_t rwlock = PTHREAD_RWLOCK_INITIALIZER;

static void *work(void *unused)
{
	for (int round = 0; round < ROUNDS; round++) {
		pthread_mutex_lock(&mutexes[round % 2]);
		sched_yield();
		pthread_mutex_unlock(&mutexes[round % 2]);
		(round % 3 ? pthread_rwlock_wrlock : pthread_rwlock_rdlock)(&rwlock);
		sched_yield();
		pthread_rwlock_unlock(&rwlock);
		flockfile(stdout);
		sched_yield();
		funlockfile(stdout);
	}
	return unused;
}

int main(void)
{
	pthread_t threads[THREADS];

	for (unsigned long i = 0;; i++) {
		if (i >= THREADS)
			pthread_join(threads[i % THREADS], NULL);
		if (pthread_create(&threads[i % THREADS], NULL, work, NULL))
			return EXIT_FAILURE;
	}
}
