#include "runtimes/guard_page.h"

#include <elf.h>

enum {
	SMALLEST_PAGE = 4096,
	LARGEST_GUARD = 1 << 20,
	USED_PER_GUARD = 8, /* a guard of several pages is small beside its stack */
};

/* The distance from one page to the next that the stack would grow into. */
static uint64_t page_step(const struct cw_evidence *evidence)
{
	return evidence->dump->arch->stack_grows_up ? SMALLEST_PAGE : -(uint64_t)SMALLEST_PAGE;
}

static bool is_blank(const struct cw_evidence *evidence, const struct cw_mapping *stack,
		     uint64_t address)
{
	uint64_t page = address - address % SMALLEST_PAGE, word = 0;

	if (!cw_range_has(stack->range, address))
		return false;
	for (uint64_t left = SMALLEST_PAGE; left && !word; left -= sizeof(word))
		if (!cw_dump_read_number(evidence->dump, page + left - sizeof(word), sizeof(word),
					 &word))
			return false;
	return !word;
}

/* More blank pages than this are room that the stack still has. */
static uint64_t largest_guard(const struct cw_evidence *evidence, const struct cw_mapping *stack,
			      uint64_t address)
{
	const struct cw_stack *walked = &evidence->thread->stack;
	uint64_t page = SMALLEST_PAGE, used = 0;

	cw_dump_auxv(evidence->dump, AT_PAGESZ, &page);
	if (walked->frames.count) {
		uint64_t base =
			cw_evidence_sp(evidence, &walked->frames.items[walked->frames.count - 1]);
		used = cw_range_has(stack->range, base)
			       ? CW_MAX(base, address) - CW_MIN(base, address)
			       : 0;
	}
	return CW_MIN(CW_MAX(page, used / USED_PER_GUARD), LARGEST_GUARD);
}

bool cw_may_be_guard(const struct cw_evidence *evidence, uint64_t address)
{
	const struct cw_mapping *stack = cw_dump_mapping_at(evidence->dump, address);
	uint64_t size = 0, random;

	/* The main stack grows beyond its mapping. */
	if (!stack || !(stack->access & CW_WRITE) || stack->path ||
	    (cw_dump_auxv(evidence->dump, AT_RANDOM, &random) &&
	     cw_range_has(stack->range, random)))
		return false;

	uint64_t largest = largest_guard(evidence, stack, address);
	for (; size <= largest && is_blank(evidence, stack, address); size += SMALLEST_PAGE)
		address += page_step(evidence);
	return size && size <= largest;
}

bool cw_find_stack_limit(const struct cw_evidence *evidence, uint64_t sp, uint64_t reach,
			 uint64_t *ret)
{
	const struct cw_mapping *stack = cw_dump_mapping_at(evidence->dump, sp);

	*ret = evidence->dump->arch->stack_grows_up ? sp - sp % SMALLEST_PAGE
						    : sp | (SMALLEST_PAGE - 1);
	for (uint64_t passed = 0; stack && passed <= reach; passed += SMALLEST_PAGE) {
		if (!cw_range_has(stack->range, *ret) || cw_may_be_guard(evidence, *ret))
			return true;
		*ret += page_step(evidence);
	}
	return false;
}
