/* Reading a process's directory in /proc. */
#pragma once

#include "base/arena.h"
#include "base/vector.h"

#include <sys/types.h>

typedef CW_VECTOR(pid_t) cw_tids;

/* A whole file, with a NUL after it. Its `data` is NULL on failure, with errno set. */
struct cw_bytes cw_proc_read(int directory, const char *name, struct cw_arena *arena);
/* The text of one of a thread's files; "" on failure. */
const char *cw_proc_read_of_thread(int process, pid_t tid, const char *name,
				   struct cw_arena *arena);
/* Replaces the list. False with errno set. */
bool cw_proc_list_threads(int process, cw_tids *tids);
/* The letter of its state, or 0 if the thread has ended. */
char cw_proc_thread_state(int process, pid_t tid);
