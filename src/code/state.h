/* Registers and stack slots along one path through the code, in terms of how the path began. */
#pragma once

#include "arch/arch.h"
#include "base/vector.h"

struct cw_code_context;

/* An atom, which stands for one unknown number, plus a constant. */
struct cw_value {
	int64_t offset;
	uint32_t atom;
};

enum {
	CW_ATOM_ZERO,
	CW_ATOM_REGISTERS,        /* plus a register: what that held when the path began */
	CW_ATOM_LISTED = 64,      /* and up: described in the list of atoms */
	CW_ATOM_OPAQUE = 1 << 28, /* and up: nothing is known but their identity */
};

enum cw_atom_kind {
	CW_ATOM_LOADED, /* what was at `address` when the path began */
	CW_ATOM_SCALED, /* some index << `stride` */
	CW_ATOM_ENTRY,  /* an entry of the table at `address`, << `shift` */
};

struct cw_atom {
	uint8_t kind, size, stride, shift;
	bool is_signed;
	bool is_lost; /* the table's address, or a base added to its entry, is unknown */
	struct cw_value address;
};

struct cw_atoms {
	CW_VECTOR(struct cw_atom) list;
	uint32_t opaque_count;
};

struct cw_slot {
	struct cw_value address, value;
};

enum {
	CW_MAX_SLOTS = 56
};

struct cw_state {
	struct cw_value regs[CW_OP_REGS];
	/* The last comparison; its register is CW_NO_REG if it is of no use. */
	uint8_t compared, compared_with;
	struct cw_value comparand;
	size_t slot_count;
	struct cw_slot slots[CW_MAX_SLOTS];
};

static inline struct cw_value cw_initial(unsigned reg)
{
	return (struct cw_value){ .atom = CW_ATOM_REGISTERS + reg };
}

static inline struct cw_value cw_constant(uint64_t number)
{
	return (struct cw_value){ .offset = (int64_t)number };
}

static inline bool cw_value_equal(struct cw_value a, struct cw_value b)
{
	return a.atom == b.atom && a.offset == b.offset;
}

static inline struct cw_value cw_value_plus(struct cw_value value, int64_t constant)
{
	value.offset = (int64_t)((uint64_t)value.offset + (uint64_t)constant);
	return value;
}

static inline int64_t cw_value_minus(struct cw_value a, struct cw_value b)
{
	return (int64_t)((uint64_t)a.offset - (uint64_t)b.offset);
}

/* The register whose first value this is based on, or CW_NO_REG. */
static inline unsigned cw_value_register(struct cw_value value)
{
	return value.atom - CW_ATOM_REGISTERS < CW_MAX_REGS ? value.atom - CW_ATOM_REGISTERS
							    : CW_NO_REG;
}

struct cw_value cw_opaque(struct cw_code_context *code);
/* NULL unless the value's atom is in the list. Making another atom moves it. */
const struct cw_atom *cw_atom_of(const struct cw_code_context *code, struct cw_value value);
/* The address that the value was loaded from, if it was. */
bool cw_loaded_from(const struct cw_code_context *code, struct cw_value value,
		    struct cw_value *ret);
/* The global-offset-table slot that `value` was loaded from, by the code at `address`. */
bool cw_slot_of(struct cw_code_context *code, uint64_t address, struct cw_value value,
		uint64_t *ret);

void cw_state_init(struct cw_state *state);
/* The bytes of a state that matter; the unused slots come last. */
size_t cw_state_size(const struct cw_state *state);
void cw_state_run(struct cw_code_context *code, struct cw_state *state, const struct cw_insn *insn);
/* Only the comparisons, as on the way past a transfer that is not taken. */
void cw_state_compare(struct cw_code_context *code, struct cw_state *state,
		      const struct cw_insn *insn);
void cw_state_clobber(struct cw_code_context *code, struct cw_state *state, uint64_t regs);
/* NULL if the path has stored nothing there. */
const struct cw_slot *cw_state_slot(const struct cw_state *state, struct cw_value address);

/* How far `value` lies from `base` in the direction that the stack grows; false if unknown. */
bool cw_stack_depth(const struct cw_arch *arch, struct cw_value base, struct cw_value value,
		    int64_t *ret);
