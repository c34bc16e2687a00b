#include "loaders/io/spool.h"

#include "dump/limits.h"

#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static bool is_zeros(struct cw_bytes block)
{
	return !block.data[0] && memcmp(block.data, block.data + 1, block.size - 1) == 0;
}

/* Zeros, which most of an unfiltered dump is, become holes. */
static bool write_block(int fd, struct cw_bytes block, uint64_t offset)
{
	for (size_t done = is_zeros(block) ? block.size : 0; done < block.size;) {
		ssize_t written =
			pwrite(fd, block.data + done, block.size - done, (off_t)(offset + done));
		if (written <= 0)
			return false;
		done += (size_t)written;
	}
	return true;
}

static bool fill(int fd, const char *directory, struct cw_decoder *decoder, struct cw_source **ret,
		 struct cw_error *error)
{
	uint64_t size = 0;

	for (struct cw_bytes block; (block = cw_decoder_next(decoder)).size; size += block.size) {
		if (size + block.size > CW_MAX_SPOOLED_SIZE)
			return cw_fail(error, CW_UNSUPPORTED,
				       "it unpacks to more than %" PRIu64 " GiB: unpack it first",
				       CW_MAX_SPOOLED_SIZE >> 30);
		if (!write_block(fd, block, size))
			return cw_fail_errno(error, "cannot unpack it in %s", directory);
	}
	if (ftruncate(fd, (off_t)size) != 0)
		return cw_fail_errno(error, "cannot unpack it in %s", directory);
	return cw_source_from_file(fd, 0, size, ret, error);
}

bool cw_source_from_spool(struct cw_decoder *decoder, struct cw_source **ret,
			  struct cw_error *error)
{
	const char *directory = secure_getenv("TMPDIR");
	char path[PATH_MAX];

	if (!directory || !directory[0])
		directory = "/var/tmp";
	snprintf(path, sizeof(path), "%s/corewalk-XXXXXX", directory);

	int fd = mkostemp(path, O_CLOEXEC);
	if (fd < 0)
		return cw_fail_errno(error, "cannot unpack it in %s", directory);
	unlink(path);

	bool done = fill(fd, directory, decoder, ret, error);
	close(fd);
	return done;
}
