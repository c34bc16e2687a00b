/* What each s390 opcode does, as far as the decoder cares, and where it keeps its operands. */
#pragma once

#include "base/util.h"

/* Named as in the manual. The first operand is a register unless the comment says otherwise. */
enum cw_s390_format {
	CW_S390_INVALID,
	CW_S390_RR,
	CW_S390_RRE,
	CW_S390_RRF,     /* with a third register as the source */
	CW_S390_RI,      /* a 16-bit constant */
	CW_S390_RIL,     /* a 32-bit constant */
	CW_S390_RIL_PC,  /* a 32-bit offset from the pc */
	CW_S390_RIE,     /* a source register and a 16-bit constant */
	CW_S390_RIE_I8,  /* a mask, a 16-bit offset and an 8-bit constant */
	CW_S390_RIE_REG, /* a register, a 16-bit offset and a mask */
	CW_S390_RX,      /* base, index and a 12-bit displacement */
	CW_S390_RXY,     /* likewise, with 20 bits */
	CW_S390_RS,      /* a source register, base and a 12-bit displacement; SI and SS fit too */
	CW_S390_RSY,     /* likewise, with 20 bits */
};

enum cw_s390_action {
	CW_S390_NOTHING,
	CW_S390_CHANGE, /* the first operand; the second is read if it has a size */
	CW_S390_CHANGE_PAIR,
	CW_S390_CHANGE_BOTH, /* the registers of both operands */
	CW_S390_READ,
	CW_S390_WRITE,
	CW_S390_SWAP, /* writes memory, and changes the first operand */
	CW_S390_MOVE, /* from memory to memory */
	CW_S390_LOAD, /* the second operand, or its address if it has no size */
	CW_S390_LOAD_SIGNED,
	CW_S390_STORE,
	CW_S390_ADD,
	CW_S390_ADD_LOGICAL, /* a constant has no sign */
	CW_S390_SUBTRACT_LOGICAL,
	CW_S390_COMPARE_LOGICAL,
	CW_S390_KEEP_BYTES, /* a copy of the `size` low bytes */
	CW_S390_AND_LOW,
	CW_S390_SHIFT_LEFT,
	CW_S390_SELECT_BITS,
	CW_S390_LOAD_MULTIPLE,
	CW_S390_STORE_MULTIPLE,
	CW_S390_TO_FLOAT,
	CW_S390_FROM_FLOAT,
	CW_S390_BRANCH,
	CW_S390_BRANCH_AND_SAVE,
	CW_S390_BRANCH_ON_COUNT,
	CW_S390_COMPARE_AND_BRANCH,
	CW_S390_SYSTEM_CALL,
};

struct cw_s390_opcode {
	uint8_t format, action;
	uint8_t size; /* of the operand in memory; 0 if there is none */
};

/* `bits` holds the instruction in its low six bytes, from the top. */
struct cw_s390_opcode cw_s390_opcode(uint64_t bits);
