/* A process to capture. Its argument picks what it does; it prints "ready" once it does that. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <unistd.h>

enum {
	WORKERS = 4
};

static pthread_barrier_t started;
static volatile sig_atomic_t received, finished;
static char **arguments;

static void ready(void)
{
	puts("ready");
	fflush(stdout);
}

static void wait_for_ever(void)
{
	for (;;)
		pause();
}

static void *worker(void *name)
{
	pthread_setname_np(pthread_self(), name);
	pthread_barrier_wait(&started);
	wait_for_ever();
	return NULL;
}

static void start_workers(void)
{
	static char names[WORKERS][16] = { "alpha", "two words", "na\xc3\xafve", "delta" };
	pthread_t thread;

	pthread_barrier_init(&started, NULL, WORKERS + 1);
	for (int i = 0; i < WORKERS; i++)
		pthread_create(&thread, NULL, worker, names[i]);
	pthread_barrier_wait(&started);
}

static void count_signal(int number)
{
	if (number == SIGRTMIN)
		received++;
	else
		finished = 1;
}

/* Real-time signals are queued, so each one sent must be received. */
static void send_signals(void)
{
	long sent = 0;

	signal(SIGRTMIN, count_signal);
	signal(SIGTERM, count_signal);
	ready();
	for (; !finished; sent++)
		raise(SIGRTMIN);
	printf("lost %ld\n", sent - received);
	exit(0);
}

/* Each thread starts the next and ends, so at any instant the process has a young one. */
static void *relay(void *unused)
{
	pthread_t next;

	pthread_detach(pthread_self());
	while (pthread_create(&next, NULL, relay, NULL) != 0)
		usleep(100);
	return unused;
}

/* The parent of a vfork sleeps uninterruptibly, here until standard input is closed. */
static void sleep_in_vfork(void)
{
	char byte;

	ready();
	// NOLINTBEGIN(clang-analyzer-security.insecureAPI.vfork,clang-analyzer-unix.Vfork)
	if (vfork() == 0)
		_exit((int)read(STDIN_FILENO, &byte, 1));
	// NOLINTEND(clang-analyzer-security.insecureAPI.vfork,clang-analyzer-unix.Vfork)
	puts("woke");
	exit(0);
}

static void *restart(void *unused)
{
	execl(arguments[0], arguments[0], "restart", "quietly", NULL);
	return unused;
}

/* Runs a library from a file in memory, which no later reader can find. */
static void call_from_memory(void)
{
	int fd = memfd_create("plugin", 0);
	char path[32];

	while (sendfile(fd, STDIN_FILENO, NULL, 1 << 20) > 0)
		continue;
	snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);

	void (*call)(void (*)(void)) = dlsym(dlopen(path, RTLD_NOW), "plugin_calls_back");
	ready();
	call(wait_for_ever);
}

int main(int argc, char **argv)
{
	const char *mode = argv[1];
	pthread_t thread;

	arguments = argv;
	if (strcmp(mode, "signals") == 0)
		send_signals();
	if (strcmp(mode, "plugin") == 0)
		call_from_memory();
	start_workers();
	if (strcmp(mode, "vfork") == 0)
		sleep_in_vfork();
	if (strcmp(mode, "relay") == 0)
		pthread_create(&thread, NULL, relay, NULL);
	if (argc == 2)
		ready();
	if (strcmp(mode, "restart") == 0)
		pthread_create(&thread, NULL, restart, NULL);
	if (strcmp(mode, "headless") == 0)
		pthread_exit(NULL);
	wait_for_ever();
}
