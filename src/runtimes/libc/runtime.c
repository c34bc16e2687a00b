#include "runtimes/runtime.h"
#include "runtimes/libc/abort.h"
#include "runtimes/libc/assertion.h"
#include "runtimes/libc/unloaded.h"

const struct cw_runtime cw_libc_runtime = {
	.name = "the C library",
	.read_details = cw_assertion_details,
	.explain = cw_explain_libc,
	.describe_address = cw_describe_unloaded,
	.roles = {
		[CW_ROLE_ABORT] = "abort",
		[CW_ROLE_SEND_SIGNAL] = "raise gsignal kill tkill tgkill pthread_kill __*kill",
		[CW_ROLE_BLOCK] = "pause *sleep *poll *select epoll_*wait* *futex*wait* "
				  "pthread_cond_*wait pthread_join sem_*wait *lock_wait read recv* "
				  "accept* wait* sig*wait* *sched_yield",
		[CW_ROLE_LONG_JUMP] = "*longjmp*",
		[CW_ROLE_DIVIDE] = "__aeabi_[il]div0 __div0 $$div* $$rem*", /* libgcc's */
		[CW_ROLE_START_UP] = "_start _start_c *libc_start_*",
	},
};
