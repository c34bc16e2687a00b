/* What ARM and Thumb instructions do, apart from how each of them is encoded. */
#pragma once

#include "arch/arm/arm.h"
#include "arch/arm/conditions.h"
#include "arch/fields.h"

struct cw_arm_lowering {
	struct cw_insn *insn;
	uint32_t pc; /* as the instruction reads it: 8 bytes ahead, or 4 in Thumb */
	bool thumb;
};

/* (reg << shift) + constant, where `reg` may be CW_NO_REG. */
struct cw_arm_operand {
	unsigned reg, shift;
	int64_t constant;
	bool is_opaque; /* shifted in some other way */
};

enum cw_arm_operation {
	CW_ARM_OTHER,
	CW_ARM_AND,
	CW_ARM_BIC,
	CW_ARM_ORR,
	CW_ARM_ADD,
	CW_ARM_SUB,
	CW_ARM_MOV,
	CW_ARM_MVN,
	CW_ARM_CMP,
	CW_ARM_TEST, /* it only sets the flags */
};

/* A load or store of one register, or of two. */
struct cw_arm_access {
	bool loads, is_signed, is_pair;
	unsigned reg, second, size, base;
	struct cw_arm_operand offset;
	bool subtracts, offset_after, writes_back;
};

/* ldm and stm. */
struct cw_arm_block {
	bool loads, descends, steps_first, writes_back;
	unsigned base, registers;
};

static inline struct cw_arm_operand cw_arm_constant(int64_t constant)
{
	return (struct cw_arm_operand){ .reg = CW_NO_REG, .constant = constant };
}

static inline struct cw_arm_operand cw_arm_register(unsigned reg, unsigned shift)
{
	return (struct cw_arm_operand){ .reg = reg, .shift = shift };
}

static inline int32_t cw_arm_rotate(uint32_t value, unsigned bits)
{
	return (int32_t)(value >> bits | value << (32 - bits) % 32);
}

void cw_arm_clobber(struct cw_arm_lowering *l, unsigned reg);
void cw_arm_compute(struct cw_arm_lowering *l, enum cw_arm_operation operation, unsigned reg,
		    unsigned first, struct cw_arm_operand second);
/* movw and movt. */
void cw_arm_move_half(struct cw_arm_lowering *l, unsigned reg, uint32_t half, bool is_top);
void cw_arm_access(struct cw_arm_lowering *l, struct cw_arm_access access);
/* An access of which only the address can be told. */
void cw_arm_touch(struct cw_arm_lowering *l, bool loads, unsigned base, unsigned offset);
void cw_arm_block(struct cw_arm_lowering *l, struct cw_arm_block block);
/* Floating point and the other coprocessors, which both instruction sets encode alike. */
void cw_arm_coprocessor(struct cw_arm_lowering *l, uint32_t word);
/* vld1, vst1 and their like, likewise. */
void cw_arm_vector_access(struct cw_arm_lowering *l, uint32_t word);
void cw_arm_branch(struct cw_arm_lowering *l, enum cw_flow flow, int64_t offset, bool to_thumb);
/* bx and blx. */
void cw_arm_exchange(struct cw_arm_lowering *l, unsigned reg, bool links);
void cw_arm_system_call(struct cw_arm_lowering *l);

cw_decode_fn cw_thumb_decode;
/* The 32-bit Thumb instructions; the first half is in the upper bits. */
bool cw_thumb_lower_wide(struct cw_arm_lowering *l, uint32_t word);
