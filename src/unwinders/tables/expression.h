/* DWARF expressions that compute one number, as CFI uses them. */
#pragma once

#include "modules/space.h"

enum cw_cfi_evaluation {
	CW_EVALUATED,
	CW_EVALUATION_FAILED, /* malformed, or it needs a register that is unknown */
	CW_EVALUATION_LACKS_MEMORY,
};

/* `first`, unless it is NULL, is on the stack at the start. */
enum cw_cfi_evaluation cw_evaluate(struct cw_space *space, const struct cw_regs *regs,
				   struct cw_bytes expression, const uint64_t *first,
				   uint64_t *ret);
