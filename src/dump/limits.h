/* Bounds on what a dump may claim, far above real use, so that no file exhausts time or memory. */
#pragma once

#include <stdint.h>

enum {
	CW_MAX_THREADS = 1 << 18,
	CW_MAX_TASKS = 1 << 22,
	CW_MAX_TASK_FRAMES = 1 << 25, /* of all tasks together */
	CW_MAX_MAPPINGS = 1 << 22,
	CW_MAX_LISTED_MODULES = 1 << 16,
	CW_MAX_CODE_NAMES = 1 << 22,
	CW_MAX_AUXV_ENTRIES = 256,
	CW_MAX_FLOAT_REGISTERS_SIZE = 1024,
	CW_MAX_NOTES = 16 * CW_MAX_THREADS,
	/* Of one core note or minidump stream that is read whole. */
	CW_MAX_RECORD_SIZE = 256 << 20,
	/* Of all the notes that are read: segments may list the same ones again and again. */
	CW_MAX_NOTES_SIZE = 1 << 30,
	/* Of the memory that a shrunk or captured dump holds. */
	CW_MAX_EXCERPT_SIZE = 1 << 30,

	CW_MAX_CPUS = 8192,
	CW_MAX_KERNEL_MODULES = 4096,
	CW_MAX_KERNEL_SYMBOLS = 1 << 21,
	/* Of a kernel's notes, its BTF, and the names of its own or one module's symbols. */
	CW_MAX_KERNEL_TABLE_SIZE = 64 << 20,
	CW_MAX_FLATTENED_RECORDS = 1 << 24,
};

/* Of a compressed or piped dump, once decoded. */
#define CW_MAX_STREAM_SIZE (UINT64_C(1) << 40)
/* Of all that the layers of one file decode to, added up. */
#define CW_MAX_DECODED_SIZE (2 * CW_MAX_STREAM_SIZE)
/* Of a compressed or piped kernel's dump, once decoded: it is unpacked to a temporary file. */
#define CW_MAX_SPOOLED_SIZE (UINT64_C(64) << 30)
