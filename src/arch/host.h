/* What a tracer must know of the machine that corewalk itself runs on. */
#pragma once

#include <stddef.h>
#include <sys/user.h>

/*
 * Where PTRACE_PEEKUSER finds a system call's result. It is defined only where the kernel decides
 * on a restart after the tracer has seen the signal, and still has the call's arguments then.
 */
#if defined(__x86_64__)
#define CW_HOST_CALL_RESULT offsetof(struct user_regs_struct, rax)
#elif defined(__i386__)
#define CW_HOST_CALL_RESULT offsetof(struct user_regs_struct, eax)
#endif

/* Which of clone's arguments holds its flags. */
#if defined(__s390__)
#define CW_HOST_CLONE_FLAGS 1
#else
#define CW_HOST_CLONE_FLAGS 0
#endif

/* System calls of a 32-bit program on a 64-bit kernel: the hosts that run such programs agree. */
enum {
	CW_COMPAT_CLOSE = 6,
	CW_COMPAT_PTRACE = 26,
	CW_COMPAT_CLONE = 120,
};
