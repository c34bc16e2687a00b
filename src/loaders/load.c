#include "loaders/load.h"

#include "loaders/core.h"

#include <elf.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static bool load_source(struct cw_source *source, const char *name, struct cw_dump **ret,
			struct cw_error *error)
{
	struct cw_dump *dump = cw_dump_create();
	uint8_t magic[SELFMAG];

	if (!dump) {
		source->destroy(source);
		return cw_fail_memory(error);
	}
	dump->path = cw_arena_strdup(&dump->arena, name);

	struct cw_extents *memory = cw_extents_create(dump, source);
	bool done = memory || cw_fail_memory(error);
	if (done &&
	    (!cw_source_read_all(source, 0, magic, SELFMAG) || memcmp(magic, ELFMAG, SELFMAG) != 0))
		done = cw_fail(error, CW_NOT_A_DUMP, "not a dump");
	if (!done || !cw_read_core(dump, memory, error)) {
		cw_dump_destroy(dump);
		return false;
	}
	*ret = dump;
	return true;
}

bool cw_load_dump_fd(int fd, const char *name, const struct cw_load_options *options,
		     struct cw_dump **ret, struct cw_error *error)
{
	struct cw_source *source;
	struct stat status;

	(void)options;
	if (fstat(fd, &status) != 0)
		return cw_fail_errno(error, "cannot read");
	return cw_source_from_file(fd, 0, (uint64_t)status.st_size, &source, error) &&
	       load_source(source, name, ret, error);
}

bool cw_load_dump_bytes(struct cw_bytes bytes, const char *name,
			const struct cw_load_options *options, struct cw_dump **ret,
			struct cw_error *error)
{
	struct cw_source *source;

	(void)options;
	return cw_source_from_bytes(bytes, &source, error) && load_source(source, name, ret, error);
}

bool cw_load_dump(const char *path, const struct cw_load_options *options, struct cw_dump **ret,
		  struct cw_error *error)
{
	if (strcmp(path, "-") == 0)
		return cw_load_dump_fd(STDIN_FILENO, path, options, ret, error);

	int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
	if (fd < 0)
		return cw_fail_errno(error, "cannot open");

	bool done = cw_load_dump_fd(fd, path, options, ret, error);
	close(fd);
	return done;
}
