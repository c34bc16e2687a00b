#include "service/lent_paths.h"

#include <fcntl.h>
#include <sys/stat.h>

const char *cw_descriptor_path(struct cw_arena *arena, int fd)
{
	return cw_arena_printf(arena, "/proc/self/fd/%d", fd);
}

struct cw_lent_paths cw_lend_paths(const struct cw_search_options *search)
{
	return (struct cw_lent_paths){ search->sysroot ? open(search->sysroot, O_PATH | O_CLOEXEC)
						       : -1,
				       search->exe ? open(search->exe, O_PATH | O_CLOEXEC) : -1 };
}

void cw_use_lent_paths(struct cw_lent_paths lent, struct cw_search_options *search,
		       struct cw_arena *arena)
{
	struct stat status;

	if (lent.sysroot >= 0 && stat(search->sysroot, &status) != 0)
		search->sysroot = cw_descriptor_path(arena, lent.sysroot);
	if (lent.exe >= 0 && stat(search->exe, &status) != 0)
		search->exe = cw_descriptor_path(arena, lent.exe);
}
