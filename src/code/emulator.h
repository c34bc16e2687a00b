/* Runs the decoders' neutral operations on a dump's values, to learn what some code did. */
#pragma once

#include "modules/space.h"

struct cw_access {
	uint64_t address;
	bool is_known; /* whether the address could be worked out */
	bool is_write;
	bool from_null; /* the address is an offset from a register that holds 0 */
	uint8_t size, base;
	uint64_t base_value;
};

/* The memory that loads see; elsewhere they give unknown values. */
enum cw_reads {
	CW_READS_NOTHING,
	CW_READS_MODULES,
	CW_READS_ALL,
};

struct cw_emulator {
	struct cw_space *space;
	enum cw_reads reads;
	uint64_t known;
	uint64_t value[CW_OP_REGS];
	/* Stores land here, and hide what the dump holds. */
	struct {
		uint64_t address, value;
		uint8_t size;
		bool is_known;
	} stores[32];
	size_t store_count;
	/* What the last instruction touched. */
	struct cw_access accesses[CW_MAX_OPS];
	size_t access_count;
};

static inline bool cw_writes_register(const struct cw_op *op)
{
	return op->kind != CW_OP_STORE && op->kind != CW_OP_COMPARE && op->reg < CW_OP_REGS;
}

/* `regs` may be NULL. */
void cw_emulator_init(struct cw_emulator *emulator, struct cw_space *space,
		      const struct cw_regs *regs);
bool cw_emulator_get(const struct cw_emulator *emulator, unsigned reg, uint64_t *ret);
void cw_emulator_set(struct cw_emulator *emulator, unsigned reg, uint64_t value);
void cw_emulator_run(struct cw_emulator *emulator, const struct cw_insn *insn);
/* Where a transfer that has just run goes. */
bool cw_emulator_target(const struct cw_emulator *emulator, const struct cw_insn *insn,
			uint64_t *ret);

/* Code addresses carry their mode bits. */
bool cw_instruction_at(struct cw_space *space, uint64_t address, struct cw_insn *ret);

enum {
	CW_MAX_BLOCK = 64 /* bytes */
};

/* A run of instructions with no call, return or unconditional jump among them, or its last part. */
struct cw_block {
	uint64_t starts[CW_MAX_BLOCK];
	size_t count;
};

/* The one that falls into an address. */
struct cw_block cw_block_before(struct cw_space *space, uint64_t address);
/* The one before the call or jump that ends at an address, with that and its delay slot. */
struct cw_block cw_block_of_transfer(struct cw_space *space, uint64_t end);

/* As assembly or, where there is no formatter, as a description; NULL if neither can be done. */
const char *cw_instruction_text(struct cw_space *space, uint64_t address, struct cw_arena *arena);
