/* What a bad address is, where that explains the fault. */
#pragma once

#include "runtimes/evidence.h"

bool cw_is_in_string_literal(const struct cw_evidence *evidence, uint64_t address);
/* Whether the mapping holds the faulting thread's stack. */
bool cw_is_own_stack(const struct cw_evidence *evidence, const struct cw_mapping *mapping);
/* What a runtime knows of an address that is in no module. */
bool cw_describe_address(struct cw_evidence *evidence, uint64_t address,
			 struct cw_address_description *ret);
