/* Threads of our own, which may run inside someone else's program. */
#pragma once

#include <pthread.h>
#include <stdbool.h>

/*
 * Starts a thread with a large stack, whatever the process's default is. It blocks every signal but
 * those of faults: it takes none that is meant for the program, and a write that would raise
 * SIGPIPE or SIGXFSZ only fails. False with errno set.
 */
bool cw_start_thread(pthread_t *thread, void *(*run)(void *argument), void *argument);
