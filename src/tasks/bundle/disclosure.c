#include "tasks/bundle/disclosure.h"

#include "analysis/privacy/private_numbers.h"
#include "code/pc.h"

#include <elf.h>

enum {
	FRAME_MARGIN = 256,           /* kept on both sides of a frame's sp */
	UNWALKED_REACH = 32 << 10,    /* kept beyond a walk that stopped short */
	LARGEST_FRAME = 256 << 10,    /* sps further apart are on different stacks... */
	LARGEST_HEAP_FRAME = 4 << 10, /* ...and stacks in a heap lie closer together */
	STACK_BUDGET = 256 << 10,     /* for each thread */
};

static void add_range(cw_ranges *ranges, uint64_t start, uint64_t end, uint64_t margin)
{
	struct cw_range range = { start - CW_MIN(start, margin), end + CW_MIN(~end, margin) };

	cw_vector_push(ranges, range);
}

static bool is_among(const cw_ranges *ranges, uint64_t address)
{
	const struct cw_range *range = cw_vector_floor(ranges, address);

	return range && address < range->end;
}

/* Cuts off the neighbouring mappings, and the strings that the kernel puts atop the first stack. */
static struct cw_range within_stack(const struct cw_dump *dump, uint64_t sp, struct cw_range range)
{
	static const uint64_t kernel_data[] = { AT_RANDOM, AT_PLATFORM, AT_EXECFN };
	const struct cw_mapping *mapping = cw_dump_mapping_at(dump, sp);

	if (mapping && (mapping->access & (CW_WRITE | CW_ACCESS_UNKNOWN)))
		range = (struct cw_range){ CW_MAX(range.start, mapping->range.start),
					   CW_MIN(range.end, mapping->range.end) };
	for (size_t i = 0; i < CW_COUNT(kernel_data); i++) {
		uint64_t address;
		if (!cw_dump_auxv(dump, kernel_data[i], &address) || !cw_range_has(range, address))
			continue;
		if (address > sp)
			range.end = address;
		else
			range.start = sp;
	}
	return range;
}

/* From the frame's sp to its caller's, or as far as a later walk may want to look. */
static struct cw_range frame_extent(const struct cw_dump *dump, const struct cw_stack *stack,
				    size_t index)
{
	const struct cw_stack_frame *frame = &stack->frames.items[index];
	uint64_t sp = frame->sp + dump->arch->stack_bias;
	uint64_t size = stack->stop == CW_STOP_OUTERMOST ? 0 : UNWALKED_REACH;

	if (index + 1 < stack->frames.count) {
		size = dump->arch->stack_grows_up ? frame->sp - frame[1].sp
						  : frame[1].sp - frame->sp;
		if (size > (frame[1].is_in_heap ? LARGEST_HEAP_FRAME : LARGEST_FRAME))
			size = 0;
	}

	uint64_t below = FRAME_MARGIN + (dump->arch->stack_grows_up ? size : 0);
	uint64_t above = FRAME_MARGIN + (dump->arch->stack_grows_up ? 0 : size);
	sp &= -(uint64_t)dump->word;
	return within_stack(dump, sp,
			    (struct cw_range){ sp - CW_MIN(sp, below & -(uint64_t)dump->word),
					       sp + CW_MIN(~sp, above) });
}

static void find_stacks(struct cw_disclosure *disclosure)
{
	struct cw_dump *dump = disclosure->analysis->dump;

	CW_EACH (thread, disclosure->analysis->threads) {
		const struct cw_stack *stack = &thread->stack;
		uint64_t used = 0;

		for (size_t i = 0; i < stack->frames.count && used < STACK_BUDGET; i++) {
			struct cw_range extent = frame_extent(dump, stack, i), dumped;
			uint64_t size = extent.end - extent.start;
			/* An sp that points at nothing is a piece of the program's data. */
			if (cw_dump_next_range(dump, extent.start, &dumped) &&
			    dumped.start < extent.end)
				add_range(&disclosure->stacks, extent.start, extent.end, 0);
			used += size - CW_MIN(size, UINT64_C(2) * FRAME_MARGIN) + 1;
		}
	}
	cw_ranges_merge(&disclosure->stacks, 0);
}

/* A dump may lack mappings, but a pc that cannot itself have faulted was code. */
static void add_running_code(struct cw_disclosure *disclosure, const struct cw_dump *dump)
{
	const struct cw_siginfo *signal = &dump->signal;
	bool is_fault = signal->signal == CW_SIGSEGV || signal->signal == CW_SIGBUS;

	CW_EACH (thread, disclosure->analysis->threads) {
		uint64_t pc = thread->stack.frames.count ? thread->stack.frames.items[0].pc : 0;
		if (!is_fault ||
		    (signal->has_address ? signal->address != pc : !dump->mappings_complete))
			add_range(&disclosure->surroundings, pc, pc, CW_ADDRESS_SLACK);
	}
}

static void find_surroundings(struct cw_disclosure *disclosure)
{
	cw_ranges *ranges = &disclosure->surroundings;

	add_range(ranges, 0, 0, CW_ADDRESS_SLACK);
	add_range(ranges, UINT64_MAX, UINT64_MAX, CW_ADDRESS_SLACK);
	CW_EACH (module, disclosure->report->modules)
		add_range(ranges, module->range.start, module->range.end, CW_ADDRESS_SLACK);
	CW_EACH (stack, disclosure->stacks)
		add_range(ranges, stack->start, stack->end, CW_ADDRESS_SLACK);
	if (disclosure->analysis) {
		CW_EACH (mapping, disclosure->analysis->dump->mappings)
			add_range(ranges, mapping->range.start, mapping->range.end,
				  CW_ADDRESS_SLACK);
		add_running_code(disclosure, disclosure->analysis->dump);
	}
	cw_ranges_merge(ranges, 0);
}

void cw_disclosure_learn(struct cw_disclosure *disclosure)
{
	cw_identity_learn(&disclosure->identity, disclosure->report,
			  disclosure->analysis ? disclosure->analysis->dump : NULL);
	if (disclosure->analysis)
		find_stacks(disclosure);
	find_surroundings(disclosure);
}

void cw_disclosure_deinit(struct cw_disclosure *disclosure)
{
	cw_identity_deinit(&disclosure->identity);
	cw_vector_deinit(&disclosure->stacks);
	cw_vector_deinit(&disclosure->surroundings);
}

bool cw_may_show_fault(const struct cw_disclosure *disclosure, uint64_t address)
{
	return disclosure->keep_stacks || is_among(&disclosure->surroundings, address);
}

bool cw_may_show_word(const struct cw_disclosure *disclosure, uint64_t word)
{
	const struct cw_analysis *analysis = disclosure->analysis;

	if (disclosure->keep_stacks)
		return true;
	if (!analysis || !analysis->dump->arch)
		return false;
	return is_among(&disclosure->stacks, word) ||
	       is_among(&disclosure->stacks, word + analysis->dump->arch->stack_bias) ||
	       cw_space_is_code(analysis->space, cw_plain_pc(analysis->dump->arch,
							     cw_return_pc(analysis->dump, word)));
}
