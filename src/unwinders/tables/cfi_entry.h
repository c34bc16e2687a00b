/* The records of .eh_frame and .debug_frame. Addresses here are link-time addresses. */
#pragma once

#include "base/cursor.h"

struct cw_cfi_section {
	struct cw_bytes bytes;
	uint64_t address;
	uint8_t word;
	bool big_endian, is_debug_frame;
};

/* An FDE, with what it takes from its CIE. */
struct cw_fde {
	struct cw_range range;
	uint64_t code_factor, return_column;
	int64_t data_factor;
	uint8_t pointer_encoding;
	bool is_signal_frame;
	/* Their positions count from the section's start. */
	struct cw_cursor common_program, program;
};

/* Reads a DW_EH_PE pointer; the cursor's position counts from the section's start. */
uint64_t cw_cfi_take_pointer(const struct cw_cfi_section *section, struct cw_cursor *cursor,
			     unsigned encoding);
/* The offset of the record after this one; 0 at the end of the table. */
size_t cw_cfi_next_record(const struct cw_cfi_section *section, size_t offset);
/* False for a CIE, or a record that is malformed. */
bool cw_cfi_read_fde(const struct cw_cfi_section *section, uint64_t offset, struct cw_fde *ret);
