/* How to get from a frame to its caller. Tables and code analysis both yield this. */
#pragma once

#include "arch/registers.h"

/* A base for locations, beside the registers: the canonical frame address. */
enum {
	CW_CFA = 0xfe
};

enum cw_location_kind {
	CW_UNDEFINED,
	CW_VALUE,            /* base + offset */
	CW_SAVED_AT,         /* the register-sized word at base + offset, plus `addend` */
	CW_VALUE_EXPRESSION, /* DWARF expressions */
	CW_SAVED_AT_EXPRESSION,
};

struct cw_location {
	uint8_t kind;
	uint8_t base; /* a register of the callee, or CW_CFA */
	int32_t addend;
	int64_t offset;
	struct cw_bytes expression;
};

struct cw_rule {
	struct cw_location cfa;
	struct cw_location return_address;
	uint64_t same;      /* registers that the caller has as the callee does */
	uint64_t described; /* registers with an entry in `regs`; sp has none if the CFA gives it */
	struct cw_location regs[CW_MAX_REGS];
	uint64_t function;    /* where the table's entry begins, without mode bits; 0 if unknown */
	bool is_outermost;    /* there is no caller */
	bool is_signal_frame; /* the caller was interrupted, and made no call */
};

static inline void cw_rule_set(struct cw_rule *rule, unsigned reg, struct cw_location location)
{
	rule->same &= ~CW_BIT(reg);
	rule->described |= CW_BIT(reg);
	rule->regs[reg] = location;
}
