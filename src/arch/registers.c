#include "arch/registers.h"

#include "base/cursor.h"

static size_t offset_in_run(const struct cw_reg_run *run, size_t index)
{
	return run->offset + index * (run->stride ? run->stride : run->size);
}

void cw_regs_load(struct cw_regs *regs, const struct cw_reg_layout *layout, struct cw_bytes bytes,
		  bool big_endian)
{
	for (const struct cw_reg_run *run = layout->runs; run && run->count; run++) {
		for (unsigned i = 0; i < run->count; i++) {
			size_t at = offset_in_run(run, i);
			if (at + run->size <= bytes.size)
				cw_regs_set(regs, run->first + i,
					    cw_load(bytes.data + at, run->size, big_endian));
		}
	}
}

void cw_regs_store(const struct cw_regs *regs, const struct cw_reg_layout *layout, uint8_t *bytes,
		   bool big_endian)
{
	for (const struct cw_reg_run *run = layout->runs; run && run->count; run++)
		for (unsigned i = 0; i < run->count; i++)
			if (cw_regs_has(regs, run->first + i))
				cw_store(bytes + offset_in_run(run, i), run->size, big_endian,
					 regs->value[run->first + i]);
}
