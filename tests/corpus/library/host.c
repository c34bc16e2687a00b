/*
 * usage: host CORE
 * A delicate host. It calls the library on the smallest stack, with a cancellation pending, and has
 * it write to a closed pipe and past its file size limit. It prints what came of each.
 */
#define _GNU_SOURCE
#include <corewalk.h>
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <signal.h>
#include <sys/resource.h>
#include <unistd.h>

enum {
	DESCRIPTORS = 256
};

static struct corewalk_error pipe_error, size_error;
static struct corewalk_report *report;
static int inheritable_with_dump, changed_signals;

static int count_inheritable(void)
{
	int count = 0;

	for (int fd = 0; fd < DESCRIPTORS; fd++)
		count += fcntl(fd, F_GETFD) == 0;
	return count;
}

static int count_special_signals(void)
{
	struct sigaction action;
	sigset_t blocked;
	int count = 0;

	pthread_sigmask(SIG_BLOCK, NULL, &blocked);
	for (int number = 1; number <= SIGSYS; number++) {
		sigaction(number, NULL, &action);
		count += (action.sa_handler != SIG_DFL) + sigismember(&blocked, number);
	}
	return count;
}

static FILE *closed_pipe, *small_file;

static void *call_library(void *path)
{
	int special = count_special_signals();

	pthread_cancel(pthread_self());

	struct corewalk_dump *dump = corewalk_dump_open(path, NULL);
	report = corewalk_trace(dump, NULL, NULL);
	inheritable_with_dump = count_inheritable();
	corewalk_dump_close(dump);
	corewalk_report_write_json(report, closed_pipe, &pipe_error);
	corewalk_report_write_text(report, small_file, &size_error);
	changed_signals = count_special_signals() - special;
	pthread_testcancel();
	return NULL;
}

int main(int argc, char **argv)
{
	pthread_attr_t attributes;
	pthread_t thread;
	void *result;
	int ends[2];

	if (argc != 2 || pipe(ends) != 0)
		return 2;
	close(ends[0]);
	closed_pipe = fdopen(ends[1], "w");
	small_file = tmpfile();
	setrlimit(RLIMIT_FSIZE, &(struct rlimit){ 16, 16 });

	int inheritable = count_inheritable();
	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, PTHREAD_STACK_MIN);
	pthread_setattr_default_np(&attributes);
	pthread_create(&thread, &attributes, call_library, argv[1]);
	pthread_join(thread, &result);

	printf("%s\n", corewalk_frame_function(
			       corewalk_thread_frame(corewalk_report_thread(report, 0), 0)));
	printf("%s\n%s\n", pipe_error.message, size_error.message);
	printf("%d descriptors leaked, %d signals changed\n", inheritable_with_dump - inheritable,
	       changed_signals);
	puts(result == PTHREAD_CANCELED ? "cancelled afterwards" : "never cancelled");
	corewalk_report_destroy(report);
	return 0;
}
