#include "analysis/cause/faults/null_slot.h"

enum {
	MAX_DISTANCE = 256 /* bytes from a function's entry, or from a branch, to the transfer */
};

/* Runs a block from one of its instructions on, and gives the address of its last load. */
static uint64_t rerun(struct cw_emulator emulator, const struct cw_block *block, size_t first)
{
	struct cw_insn insn;
	uint64_t loaded = 0, target;

	/* What these instructions wrote has lost the value that they found there. */
	for (size_t at = first; at < block->count; at++) {
		if (!cw_instruction_at(emulator.space, block->starts[at], &insn))
			return 0;
		emulator.known &= ~insn.clobbers;
		for (const struct cw_op *op = insn.ops; op < insn.ops + insn.op_count; op++) {
			if (cw_writes_register(op))
				emulator.known &= ~CW_BIT(op->reg);
		}
	}
	for (size_t at = first; at < block->count; at++) {
		cw_instruction_at(emulator.space, block->starts[at], &insn);
		cw_emulator_run(&emulator, &insn);
		for (size_t i = 0; i < emulator.access_count; i++) {
			if (cw_space_module_at(emulator.space, emulator.accesses[i].address))
				loaded = emulator.accesses[i].address;
		}
		if (insn.flow != CW_FLOW_NEXT && insn.target_reg != CW_NO_REG)
			return cw_emulator_target(&emulator, &insn, &target) && !target ? loaded
											: 0;
	}
	return 0;
}

static uint64_t end_of_indirect_jump(struct cw_space *space, uint64_t entry)
{
	struct cw_insn insn;

	for (uint64_t at = entry; at - entry < MAX_DISTANCE && cw_instruction_at(space, at, &insn);
	     at += insn.size) {
		if (insn.flow == CW_FLOW_JUMP && insn.target_reg != CW_NO_REG)
			return at + insn.size;
	}
	return 0;
}

/* A compiler that guesses the target compares it first, and branches off to make the call. */
static void prepend_branch(struct cw_space *space, struct cw_block *block)
{
	unsigned step = space->dump->arch->code_alignment;
	uint64_t start = block->starts[0], last = block->starts[block->count - 1];
	struct cw_insn branch;

	for (uint64_t at = start - step; start - at < MAX_DISTANCE; at -= step) {
		if (!cw_instruction_at(space, at, &branch) || branch.flow != CW_FLOW_JUMP ||
		    branch.target < start || branch.target > last)
			continue;

		struct cw_block joined = cw_block_before(space, at);
		for (size_t i = 0; i < block->count && joined.count < CW_MAX_BLOCK; i++) {
			if (block->starts[i] >= branch.target)
				joined.starts[joined.count++] = block->starts[i];
		}
		*block = joined;
		return;
	}
}

uint64_t cw_find_null_slot(const struct cw_fault *fault)
{
	const struct cw_evidence *evidence = fault->evidence;
	const struct cw_stack_frame *caller = cw_evidence_frame(evidence, 1);
	struct cw_emulator emulator = fault->faulting.emulator;
	uint64_t callee, slot = 0;

	if (!cw_evidence_entry(evidence, 0, &callee))
		return 0;

	struct cw_block block = cw_block_of_transfer(
		evidence->space, callee ? end_of_indirect_jump(evidence->space, callee)
					: cw_evidence_pc(evidence, caller));
	if (!block.count)
		return 0;
	prepend_branch(evidence->space, &block);
	emulator.reads = CW_READS_ALL;
	if (!callee)
		cw_emulator_set(&emulator, evidence->dump->arch->sp, caller->sp);
	for (size_t first = block.count; !slot && first-- > 0;)
		slot = rerun(emulator, &block, first);
	return slot;
}
