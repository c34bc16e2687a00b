/*
 * usage: sandbox_probe UID|free WORKPLACE DIRECTORY. Prints what it can do in the hook's sandbox.
 * DIRECTORY holds the files "rdonly", "openat2", "path", "write", "mode", "lease", "name" and
 * "gone".
 */
#include "service/sandbox.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/openat2.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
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

static void try_files(int out, int workplace, int directory)
{
	const struct open_how truncating = { O_RDONLY | O_TRUNC };
	char path[64];
	int unread;

	tell(out, "create", openat(directory, "new", O_RDONLY | O_CREAT, 0600) >= 0);
	tell(out, "write", openat(directory, "write", O_WRONLY) >= 0);
	tell(out, "open-truncates", openat(directory, "rdonly", O_RDONLY | O_TRUNC) >= 0);
	tell(out, "openat2-truncates",
	     syscall(SYS_openat2, directory, "openat2", &truncating, sizeof(truncating)) >= 0);
	snprintf(path, sizeof(path), "/proc/self/fd/%d/path", directory);
	tell(out, "truncate", truncate(path, 0) == 0);
	tell(out, "chmod", fchmodat(directory, "mode", 0600, 0) == 0);
	tell(out, "link", linkat(directory, "name", workplace, "link", 0) == 0);
	tell(out, "rename", renameat(directory, "name", directory, "other") == 0);
	tell(out, "unlink", unlinkat(directory, "gone", 0) == 0);
	tell(out, "mkdir", mkdirat(directory, "folder", 0700) == 0);
	tell(out, "mkfifo", mkfifoat(directory, "fifo", 0600) == 0);
	tell(out, "lease", fcntl(openat(directory, "lease", O_RDONLY), F_SETLEASE, F_RDLCK) == 0);
	tell(out, "ioctl", ioctl(openat(directory, "lease", O_RDONLY), FIONREAD, &unread) == 0);
}

int main(int argc, char **argv)
{
	if (argc != 4)
		return 2;

	int out = dup(STDOUT_FILENO), workplace = open(argv[2], O_RDONLY);
	int directory = open(argv[3], O_RDONLY);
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
	tell(out, "io-signal", fcntl(out, F_SETOWN, getpid()) == 0);
	try_files(out, workplace, directory);
	return 0;
}
