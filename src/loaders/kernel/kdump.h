/* makedumpfile's format, which qemu writes too: a bitmap of pages, each compressed on its own. */
#pragma once

#include "loaders/kernel/container.h"

/* Sets the dump's word size and byte order. */
bool cw_open_kdump(struct cw_dump *dump, struct cw_source *source, struct cw_container **ret,
		   struct cw_error *error);
