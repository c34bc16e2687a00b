/*
 * Preloaded, it rewrites a file in place just after the process has read or mapped it for the Nth
 * time, as `cp` might: REWRITE_AT is N, REWRITE_FILE the file, and REWRITE_FROM its new content.
 */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

static void rewrite(const char *path, const char *content)
{
	int from = open(content, O_RDONLY), to = open(path, O_WRONLY | O_TRUNC);
	char buffer[4096];

	for (ssize_t size; (size = read(from, buffer, sizeof(buffer))) > 0;)
		if (write(to, buffer, (size_t)size) != size)
			abort();
	close(from);
	close(to);
}

static void count_access(int fd)
{
	static atomic_long count;
	const char *path = fd < 0 ? NULL : getenv("REWRITE_FILE");
	const char *content = getenv("REWRITE_FROM"), *moment = getenv("REWRITE_AT");
	struct stat accessed, victim;

	if (path && content && moment && fstat(fd, &accessed) == 0 && stat(path, &victim) == 0 &&
	    accessed.st_dev == victim.st_dev && accessed.st_ino == victim.st_ino &&
	    ++count == strtol(moment, NULL, 10))
		rewrite(path, content);
}

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): libc's are reserved
ssize_t pread64(int fd, void *buffer, size_t size, off64_t offset)
{
	__typeof__(pread64) *real = dlsym(RTLD_NEXT, "pread64");
	ssize_t got = real(fd, buffer, size, offset);

	count_access(fd);
	return got;
}

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): libc's are reserved
void *mmap64(void *address, size_t size, int access, int flags, int fd, off64_t offset)
{
	__typeof__(mmap64) *real = dlsym(RTLD_NEXT, "mmap64");
	void *mapping = real(address, size, access, flags, fd, offset);

	count_access(fd);
	return mapping;
}
