#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <linux/openat2.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
	MAX_LINKS = 40 /* as in the kernel */
};

/* A path that is being resolved under a root. */
struct walk {
	char done[PATH_MAX]; /* from the root, with no link or ".." in it */
	char rest[PATH_MAX];
	int links;
};

/* Takes the next name off `rest`, and puts what a link says in its place. */
static bool walk_one_name(int root, struct walk *walk)
{
	const char *name = walk->rest + strspn(walk->rest, "/");
	size_t length = strcspn(name, "/"), parent = strlen(walk->done);
	char next[PATH_MAX];
	ssize_t link = 0;

	if (length == 2 && strncmp(name, "..", 2) == 0) {
		char *slash = strrchr(walk->done, '/');
		if (slash)
			*slash = '\0';
	} else if (length && (length != 1 || *name != '.')) {
		errno = ENAMETOOLONG;
		if (parent + 1 + length >= PATH_MAX)
			return false;
		snprintf(walk->done + parent, PATH_MAX - parent, "/%.*s", (int)length, name);
		link = readlinkat(root, walk->done, next, sizeof(next));
		if (link < 0 && errno != EINVAL)
			return false;
	}
	if (link > 0)
		walk->done[next[0] == '/' ? 1 : parent] = '\0';

	size_t start = link > 0 ? (size_t)link : 0, remaining = strlen(name + length) + 1;
	errno = ELOOP;
	if (start + remaining > PATH_MAX || (link > 0 && ++walk->links > MAX_LINKS))
		return false;
	memmove(walk->rest + start, name + length, remaining);
	memcpy(walk->rest, next, start);
	return true;
}

/*
 * For the hook's worker, which may not call openat2 on older kernels. Unlike that call, it can be
 * led out of the root by a directory that is moved meanwhile; the worker has only its user's
 * rights.
 */
static int open_by_walking(int root, const char *path, int flags)
{
	struct walk walk = { .done = "." };

	errno = ENAMETOOLONG;
	if (snprintf(walk.rest, PATH_MAX, "%s", path) >= PATH_MAX)
		return -1;
	while (walk.rest[0])
		if (!walk_one_name(root, &walk))
			return -1;
	return openat(root, walk.done, flags | O_NOFOLLOW | O_CLOEXEC);
}

static int open_under(int root, const char *path, int flags)
{
	struct open_how how = { .flags = (unsigned)flags | O_CLOEXEC,
				.resolve = RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS };

	if (root == CW_HOST_ROOT)
		return open(path, flags | O_CLOEXEC);

	int fd = (int)syscall(SYS_openat2, root, path, &how, sizeof(how));
	return fd < 0 && errno == ENOSYS ? open_by_walking(root, path, flags) : fd;
}

static int open_if_regular(int root, const char *path, int flags)
{
	struct stat status;
	int fd = open_under(root, path, flags);

	if (fd < 0 || (fstat(fd, &status) == 0 && S_ISREG(status.st_mode)))
		return fd;
	close(fd);
	errno = EINVAL;
	return -1;
}

int cw_open_regular(int root, const char *path)
{
	/* Merely opening a device can act on it, so look first. */
	int look = open_if_regular(root, path, O_PATH);

	if (look < 0)
		return -1;
	close(look);
	return open_if_regular(root, path, O_RDONLY | O_NONBLOCK | O_NOCTTY);
}

size_t cw_read_at(int fd, void *buffer, size_t size, uint64_t offset)
{
	size_t done = 0;

	while (done < size) {
		ssize_t got = pread(fd, (char *)buffer + done, size - done, (off_t)(offset + done));
		if (got > 0)
			done += (size_t)got;
		else if (got == 0 || errno != EINTR)
			break;
	}
	return done;
}

static bool copy_path(char copy[PATH_MAX], const char *path)
{
	if (snprintf(copy, PATH_MAX, "%s", path) < PATH_MAX)
		return true;
	errno = ENAMETOOLONG;
	return false;
}

bool cw_make_directories(const char *path, mode_t mode)
{
	char parent[PATH_MAX];

	if (mkdir(path, mode) == 0 || errno == EEXIST)
		return true;
	if (errno != ENOENT || !copy_path(parent, path))
		return false;
	const char *above = dirname(parent);
	return strcmp(above, path) != 0 && cw_make_directories(above, mode) &&
	       (mkdir(path, mode) == 0 || errno == EEXIST);
}

/* Claims a free name beside the final one, and returns its descriptor. */
static int create_draft(struct cw_new_file *file)
{
	int fd = -1;

	errno = ENAMETOOLONG;
	if (snprintf(file->draft, PATH_MAX, "%s.XXXXXX", file->path) < PATH_MAX)
		fd = mkostemp(file->draft, O_CLOEXEC);
	if (fd < 0)
		file->draft[0] = '\0';
	return fd;
}

bool cw_new_file_open(struct cw_new_file *file, const char *path, struct cw_error *error)
{
	char directory[PATH_MAX];
	struct stat status;

	file->stream = NULL;
	file->draft[0] = '\0';
	if (!copy_path(file->path, path) || !copy_path(directory, path))
		return cw_fail_errno(error, "cannot create %s", path);
	/* Renaming over /dev/null or a FIFO would destroy it. */
	if (stat(path, &status) == 0 && !S_ISREG(status.st_mode))
		return cw_fail(error, CW_USAGE, "cannot create %s: not a regular file", path);

	/* A nameless file leaves nothing after a kill, but not every file system has them. */
	int fd = open(dirname(directory), O_TMPFILE | O_RDWR | O_CLOEXEC, 0600);
	if (fd < 0)
		fd = create_draft(file);
	if (fd >= 0)
		file->stream = fdopen(fd, "w+");
	if (file->stream)
		return true;

	cw_error_set_errno(error, "cannot create %s", path);
	if (fd >= 0)
		close(fd);
	cw_new_file_discard(file);
	return false;
}

static bool put_in_place(struct cw_new_file *file)
{
	char self[32];

	if (file->draft[0])
		return rename(file->draft, file->path) == 0;

	snprintf(self, sizeof(self), "/proc/self/fd/%d", fileno(file->stream));
	if (linkat(AT_FDCWD, self, AT_FDCWD, file->path, AT_SYMLINK_FOLLOW) == 0)
		return true;

	/* A link cannot replace a file, so go through a second name. */
	int fd = errno == EEXIST ? create_draft(file) : -1;
	return fd >= 0 && close(fd) == 0 && unlink(file->draft) == 0 &&
	       linkat(AT_FDCWD, self, AT_FDCWD, file->draft, AT_SYMLINK_FOLLOW) == 0 &&
	       rename(file->draft, file->path) == 0;
}

bool cw_new_file_commit(struct cw_new_file *file, struct cw_error *error)
{
	bool done = fflush(file->stream) == 0 && !ferror(file->stream) && put_in_place(file);

	if (done)
		file->draft[0] = '\0';
	else
		cw_error_set_errno(error, "cannot write %s", file->path);
	cw_new_file_discard(file);
	return done;
}

void cw_new_file_discard(struct cw_new_file *file)
{
	if (file->stream)
		fclose(file->stream);
	if (file->draft[0])
		unlink(file->draft);
	file->stream = NULL;
	file->draft[0] = '\0';
}
