/* The interpreter of call frame instructions. */
#pragma once

#include "arch/arch.h"
#include "code/rule.h"
#include "unwinders/tables/cfi_entry.h"

/* Runs the FDE's programs up to `address`, and fills a zeroed rule. */
bool cw_cfi_run(const struct cw_arch *arch, const struct cw_cfi_section *section,
		const struct cw_fde *fde, uint64_t address, struct cw_rule *rule);
