/* What differs between the architectures whose kernels can be read in full. */
#pragma once

#include "loaders/kernel/memory.h"

struct cw_kernel_port {
	uint16_t elf_machine;
	const char *telling_key; /* of VMCOREINFO: no other architecture has it */
	/* Describes the page tables; false if VMCOREINFO does not suffice. */
	bool (*read_paging)(struct cw_bytes info, struct cw_dump *dump, struct cw_paging *ret);
	/* The member of task_struct that leads to a sleeping task's registers. */
	const char *context_member;
	void (*read_context)(struct cw_dump *dump, uint64_t member, struct cw_regs *ret);
	/* Of `stackframe` in pt_regs, for lack of BTF; 0 if there is none. */
	uint64_t exception_record_offset;
};

/* NULL for another architecture. */
const struct cw_kernel_port *cw_kernel_port_for(struct cw_bytes info);
