/* Waits in a call that is never restarted, while a child sends signals. usage: waits CALL SIGNAL */
#define _GNU_SOURCE
#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <unistd.h>

static void handle(int number)
{
	(void)number;
}

static long wait_in(const char *call)
{
	int ends[2];
	char byte;
	sigset_t none;

	sigemptyset(&none);
	socketpair(AF_UNIX, SOCK_STREAM, 0, ends);
	setsockopt(ends[0], SOL_SOCKET, SO_RCVTIMEO, &(struct timeval){ 0, 300000 },
		   sizeof(struct timeval));
	if (strcmp(call, "read") == 0)
		return read(ends[0], &byte, 1);
	if (strcmp(call, "sigtimedwait") == 0)
		return sigtimedwait(&none, NULL, &(struct timespec){ 0, 300000000 });
	return epoll_wait(epoll_create1(0), &(struct epoll_event){ 0 }, 1, 300);
}

int main(int argc, char **argv)
{
	pid_t parent = getpid();

	signal(SIGUSR1, SIG_IGN);
	signal(SIGUSR2, handle);

	/* The signals go on for ever, so a timeout that began anew with each would never end. */
	pid_t child = fork();
	while (!child) {
		usleep(20000);
		if (kill(parent, atoi(argv[argc - 1])) != 0)
			_exit(0);
	}

	long result = wait_in(argv[1]);
	puts(result < 0 ? strerrorname_np(errno) : "no event");
	kill(child, SIGKILL);
	return 0;
}
