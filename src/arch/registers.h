/* A thread's or a frame's registers, numbered by their place in the architecture's table. */
#pragma once

#include "base/util.h"

enum {
	CW_MAX_REGS = 40,
	CW_NO_REG = 0xff,
};

/* A register that nothing restored is unknown, never zero. */
struct cw_regs {
	uint64_t known;
	uint64_t value[CW_MAX_REGS];
};

static inline bool cw_regs_has(const struct cw_regs *regs, unsigned reg)
{
	return reg < CW_MAX_REGS && (regs->known & CW_BIT(reg));
}

static inline void cw_regs_set(struct cw_regs *regs, unsigned reg, uint64_t value)
{
	regs->known |= CW_BIT(reg);
	regs->value[reg] = value;
}

/* Registers `first`, `first` + 1, ... stored from `offset` on, `stride` bytes apart (0: `size`). */
struct cw_reg_run {
	uint8_t first, count, size;
	uint16_t offset;
	uint8_t stride;
};

/* Where some structure keeps the registers. `runs` ends with a run whose `count` is 0. */
struct cw_reg_layout {
	uint16_t size;
	const struct cw_reg_run *runs;
};

#define CW_LAYOUT(bytes, ...)                                        \
	{                                                            \
		.size = (bytes), .runs = (const struct cw_reg_run[]) \
		{                                                    \
			__VA_ARGS__,                                 \
			{                                            \
				0                                    \
			}                                            \
		}                                                    \
	}
#define CW_RUN(reg, how_many, each, at)                                             \
	{                                                                           \
		.first = (reg), .count = (how_many), .size = (each), .offset = (at) \
	}

/* Sets the registers of the layout that lie within `bytes`; the others stay as they are. */
void cw_regs_load(struct cw_regs *regs, const struct cw_reg_layout *layout, struct cw_bytes bytes,
		  bool big_endian);
/* The reverse, for known registers; `bytes` has room for the whole layout. */
void cw_regs_store(const struct cw_regs *regs, const struct cw_reg_layout *layout, uint8_t *bytes,
		   bool big_endian);
