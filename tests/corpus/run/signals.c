/* Ways of meeting a fatal signal, and of surviving one. usage: signals WAY */
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stddef.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

static int *volatile nowhere;
static sigjmp_buf escape;
static pthread_barrier_t together;

static void fault(void)
{
	*nowhere = 1;
}

static void jump_out(int number)
{
	siglongjmp(escape, number);
}

static void raise_again(int number)
{
	signal(number, SIG_DFL);
	raise(number);
}

static void *idle(void *unused)
{
	pthread_barrier_wait(&together);
	for (;;)
		pause();
	return unused;
}

static void *fault_at_once(void *unused)
{
	pthread_barrier_wait(&together);
	fault();
	return unused;
}

static void start_threads(unsigned count, void *(*run)(void *))
{
	pthread_t thread;

	pthread_barrier_init(&together, NULL, count + 1);
	while (count--)
		pthread_create(&thread, NULL, run, NULL);
	pthread_barrier_wait(&together);
}

static void *forbidden_call(void *unused)
{
	struct sock_filter steps[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_getppid, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};

	pthread_barrier_wait(&together);
	prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
	prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){ 4, steps });
	getppid();
	return unused;
}

int main(int argc, char **argv)
{
	const char *way = argv[argc - 1];
	sigset_t all;

	sigfillset(&all);
	if (strcmp(way, "survive") == 0) {
		signal(SIGSEGV, jump_out);
		signal(SIGQUIT, SIG_IGN);
		if (!sigsetjmp(escape, 1))
			fault();
		raise(SIGQUIT);
		puts("survived");
		return 7;
	}
	if (strcmp(way, "raise-again") == 0)
		signal(SIGSEGV, raise_again);
	if (strcmp(way, "blocked") == 0) {
		signal(SIGSEGV, jump_out);
		sigprocmask(SIG_BLOCK, &all, NULL);
	}
	if (strcmp(way, "among-threads") == 0)
		start_threads(3, idle);
	if (strcmp(way, "all-threads") == 0)
		start_threads(8, fault_at_once);
	if (strcmp(way, "leader-gone") == 0) {
		start_threads(1, fault_at_once);
		pthread_exit(NULL);
	}
	if (strcmp(way, "seccomp") == 0) {
		start_threads(1, forbidden_call);
		pause();
	}
	fault();
	return 0;
}
