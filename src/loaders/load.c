#include "loaders/load.h"

#include "loaders/core.h"
#include "loaders/file_kind.h"
#include "loaders/minidump.h"
#include "loaders/stream.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
	DEFAULT_STREAM_BUDGET = 128 << 20
};

static struct cw_bytes read_head(struct cw_source *source, uint8_t head[CW_HEAD_SIZE])
{
	return (struct cw_bytes){ head, source->read(source, 0, head, CW_HEAD_SIZE) };
}

/* Takes over `file`. If that is NULL, reads `pipe`. */
static bool fill_dump(struct cw_dump *dump, struct cw_source *file, int pipe,
		      const struct cw_load_options *options, struct cw_error *error)
{
	struct cw_stream_input input = {
		.file = file,
		.pipe = pipe,
		.budget = options->stream_budget ? options->stream_budget : DEFAULT_STREAM_BUDGET,
		.progress = options->progress,
		.warnings = &dump->warnings,
	};
	struct cw_source *source = file;
	const char *compression = NULL;
	uint8_t buffer[CW_HEAD_SIZE];

	if ((!file || cw_file_kind(read_head(file, buffer)) == CW_FILE_OTHER) &&
	    !cw_source_from_stream(&input, &source, &compression, error))
		return false;

	struct cw_extents *memory = cw_extents_create(dump, source);
	if (!memory)
		return cw_fail_memory(error);

	struct cw_bytes head = read_head(source, buffer);
	switch (cw_file_kind(head)) {
	case CW_FILE_ELF:
		return cw_read_core(dump, memory, error);
	case CW_FILE_MINIDUMP:
		return cw_read_minidump(dump, memory, error);
	default:
		return cw_fail(error, CW_NOT_A_DUMP, "not a dump: it is %s%s%s",
			       cw_describe_file(head), compression ? ", compressed with " : "",
			       compression ? compression : "");
	}
}

static bool load(struct cw_source *file, int pipe, const char *name,
		 const struct cw_load_options *options, struct cw_dump **ret,
		 struct cw_error *error)
{
	struct cw_dump *dump = cw_dump_create();

	if (!dump) {
		if (file)
			file->destroy(file);
		return cw_fail_memory(error);
	}
	dump->path = cw_arena_strdup(&dump->arena, name);

	bool done = fill_dump(dump, file, pipe, options, error);
	if (done && (dump->arena.failed || dump->warnings.arena.failed))
		done = cw_fail_memory(error);
	if (done)
		*ret = dump;
	else
		cw_dump_destroy(dump);
	return done;
}

bool cw_load_dump_fd(int fd, const char *name, const struct cw_load_options *options,
		     struct cw_dump **ret, struct cw_error *error)
{
	struct cw_source *file;
	struct stat status;

	if (fstat(fd, &status) != 0)
		return cw_fail_errno(error, "cannot read");
	if (S_ISDIR(status.st_mode))
		return cw_fail(error, CW_NOT_A_DUMP, "not a dump: it is a folder");
	if (!S_ISREG(status.st_mode) && isatty(fd))
		return cw_fail(error, CW_NOT_A_DUMP, "not a dump: it is a terminal");
	if (!S_ISREG(status.st_mode))
		return load(NULL, fd, name, options, ret, error);

	off_t start = lseek(fd, 0, SEEK_CUR);
	if (start < 0)
		return cw_fail_errno(error, "cannot read");
	return cw_source_from_file(fd, (uint64_t)start,
				   (uint64_t)(status.st_size - CW_MIN(start, status.st_size)),
				   &file, error) &&
	       load(file, -1, name, options, ret, error);
}

bool cw_load_dump_bytes(struct cw_bytes bytes, const char *name,
			const struct cw_load_options *options, struct cw_dump **ret,
			struct cw_error *error)
{
	struct cw_source *file;

	return cw_source_from_bytes(bytes, &file, error) &&
	       load(file, -1, name, options, ret, error);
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
