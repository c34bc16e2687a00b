/* Finds Go's function table in an ELF file. All addresses here are link-time addresses. */
#pragma once

#include "modules/elf_file.h"

/* Each is named after the release that brought it. */
enum cw_go_format {
	CW_GO_1_2,
	CW_GO_1_16,
	CW_GO_1_18,
	CW_GO_1_20,
};

struct cw_go_image {
	const struct cw_elf_file *file;
	uint8_t *relocated; /* a copy of the file, where the linker left its pointers blank */
	enum cw_go_format format;
	uint64_t table;       /* the header of .gopclntab */
	uint64_t module_data; /* runtime.firstmoduledata; 0 if it was not found */
};

/* False, and quickly so, if the file has no Go code. */
bool cw_go_image_open(const struct cw_elf_file *file, struct cw_go_image *ret);
void cw_go_image_close(struct cw_go_image *image);

/* As cw_elf_bytes_at, with pointers in place. */
struct cw_bytes cw_go_image_bytes(const struct cw_go_image *image, uint64_t address);
/* Item `index` of the array of pointer-sized words at `address`; 0 if it is not in the file. */
uint64_t cw_go_image_word(const struct cw_go_image *image, uint64_t address, size_t index);
