/* What the steps of reading a kernel's dump share. Each warns of what it cannot read. */
#pragma once

#include "dump/kernel.h"
#include "loaders/kernel/btf.h"
#include "loaders/kernel/port.h"

struct cw_kernel_reader {
	struct cw_dump *dump;
	struct cw_kernel *kernel;
	const struct cw_kernel_port *port; /* NULL for another architecture */
	struct cw_bytes notes, info;       /* the second is VMCOREINFO */
	struct cw_btf btf;
	/* A copy of the data that holds the export table, if kallsyms lists only functions. */
	struct cw_bytes exports;
	uint64_t exports_address;
	struct cw_arena scratch;
};
