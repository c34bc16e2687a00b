/* A kernel's dump as an ELF file: a copy of /proc/vmcore, or what qemu writes. */
#pragma once

#include "loaders/io/decoder.h"
#include "loaders/kernel/container.h"

/* Whether the ELF file is one. It consumes nothing, and a process's core is told by its head. */
bool cw_is_elf_vmcore(struct cw_decoder *decoder);
/* Sets the dump's machine, word size and byte order. */
bool cw_open_elf_vmcore(struct cw_dump *dump, struct cw_source *source, struct cw_container **ret,
			struct cw_error *error);
