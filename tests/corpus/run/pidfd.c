/* Prints how often a child's pidfd was readable before the child could be waited for. */
#include <poll.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

int main(void)
{
	int early = 0;

	for (int i = 0; i < 200; i++) {
		pid_t child = fork();

		if (!child)
			_exit(1);

		struct pollfd end = { (int)syscall(SYS_pidfd_open, child, 0), POLLIN, 0 };
		poll(&end, 1, -1);
		early += waitpid(child, NULL, WNOHANG) != child;
		close(end.fd);
	}
	printf("%d\n", early);
	return 0;
}
