/* usage: sandbox_probe UID|free WORKPLACE FILE. Prints what it can do in the hook's sandbox. */
#include "cli/crashes/sandbox.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/landlock.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

static void tell(int out, const char *word, bool is_so)
{
	if (is_so)
		dprintf(out, "%s\n", word);
}

static bool can_fork(void)
{
	pid_t child = fork();

	if (child == 0)
		_exit(0);
	return child > 0;
}

int main(int argc, char **argv)
{
	if (argc != 4)
		return 2;

	bool has_landlock =
		syscall(SYS_landlock_create_ruleset, NULL, 0, LANDLOCK_CREATE_RULESET_VERSION) > 0;
	int out = dup(STDOUT_FILENO), workplace = open(argv[2], O_RDONLY);
	uid_t uid = (uid_t)strtoul(argv[1], NULL, 10);
	const struct cw_owner owner = { uid, uid };

	if (strcmp(argv[1], "free") != 0 && !cw_sandbox_enter(&owner, workplace, NULL))
		return 1;
	tell(out, "socket", socket(AF_INET, SOCK_STREAM, 0) >= 0);
	tell(out, "fork", can_fork());
	tell(out, "signal", kill(getpid(), 0) == 0);
	/* No file has this name: getting as far as looking for it is enough. */
	tell(out, "exec", execv("", argv) < 0 && errno == ENOENT);
	tell(out, "write-inside", openat(workplace, "file", O_WRONLY | O_CREAT, 0600) >= 0);
	tell(out, "write-outside", open(argv[3], O_WRONLY | O_CREAT, 0600) >= 0);
	tell(out, "no-landlock", !has_landlock && strcmp(argv[1], "free") != 0);
	return 0;
}
