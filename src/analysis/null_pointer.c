/*
 * Tells a member of a null object from a small integer that was used as a pointer. Both give a low
 * address, so the evidence is in the code: the member's offset is a constant that was added to 0.
 */
#include "analysis/fault.h"

#include "base/cursor.h"

enum {
	MAX_NULL_OFFSET = 1 << 30,
	LEAD_IN = 64,          /* bytes of code in which to look for the addition */
	MAX_CALLERS = 10,      /* listed frames through which a pointer is passed, as by printf */
	MIN_PASSED_OFFSET = 4, /* less is as likely a count that went up from 0 */
	MAX_ROUNDING = 64,     /* string functions align an address down by less than this */
};

/* The straight code that leads to some address, taken from its end. */
struct lead_in {
	struct cw_space *space;
	uint64_t starts[LEAD_IN];
	size_t count;
};

/* Where instructions vary in size, a decoding that ends at the right place has fallen in step. */
static struct lead_in lead_in_to(struct cw_space *space, uint64_t end)
{
	unsigned step = space->dump->arch->code_alignment;
	struct lead_in code = { .space = space };
	struct cw_insn insn;

	for (unsigned size = LEAD_IN; step && size; size -= step) {
		uint64_t at = end - size;

		for (code.count = 0; at < end && cw_instruction_at(space, at, &insn);
		     at += insn.size)
			code.starts[code.count++] = at;
		if (at == end)
			return code;
	}
	code.count = 0;
	return code;
}

static bool take_last(struct lead_in *code, struct cw_insn *ret)
{
	return code->count && cw_instruction_at(code->space, code->starts[--code->count], ret);
}

static bool ends_block(const struct cw_insn *insn)
{
	return insn->flow != CW_FLOW_NEXT &&
	       (insn->flow != CW_FLOW_JUMP || insn->condition == CW_ALWAYS);
}

static bool writes_register(const struct cw_op *op)
{
	return op->kind != CW_OP_STORE && op->kind != CW_OP_COMPARE && op->reg < CW_OP_REGS;
}

/* A pointer, followed backward through the code that computed it. */
struct trail {
	struct cw_machine machine; /* the registers that have not changed since */
	unsigned reg;
	uint64_t value;
	uint64_t rounding;      /* what aligning took off */
	bool was_added_to_zero; /* so it is the pointer, or else an offset from a null one */
};

/* Either term of a plain sum may be the pointer. If one is 0, the other's origin will tell. */
static bool undo_sum(struct trail *trail, const struct cw_op *op)
{
	uint64_t base, index;

	if (cw_machine_get(&trail->machine, op->base, &base))
		index = trail->value - base;
	else if (!cw_machine_get(&trail->machine, op->index, &index))
		return false;
	if (index && index != trail->value)
		return false;
	trail->reg = index ? op->index : op->base;
	trail->was_added_to_zero = true;
	return true;
}

/* False if the pointer's earlier value cannot be told. */
static bool undo(struct trail *trail, const struct cw_op *op)
{
	uint64_t index = 0, source;

	if (op->kind == CW_OP_AND && cw_machine_get(&trail->machine, op->base, &source) &&
	    source - trail->value < MAX_ROUNDING) {
		trail->rounding = source - trail->value;
		trail->value = source;
		trail->reg = op->base;
		return true;
	}
	if (op->kind != CW_OP_SET)
		return false;
	/* What was scaled is an array's index. */
	if (op->base == CW_NO_REG && op->shift && trail->was_added_to_zero)
		trail->value = 0;
	if (op->base == CW_NO_REG)
		return false;
	if (op->index != CW_NO_REG && !op->shift)
		return !op->constant && undo_sum(trail, op);
	if (op->index != CW_NO_REG && !cw_machine_get(&trail->machine, op->index, &index))
		return false;
	trail->value =
		cw_arch_address(trail->machine.space->dump->arch,
				trail->value - (index << op->shift % 64) - (uint64_t)op->constant);
	trail->reg = op->base;
	return true;
}

static void follow_back(struct trail *trail, uint64_t pc)
{
	struct lead_in code = lead_in_to(trail->machine.space, pc);
	struct cw_insn insn;

	while (take_last(&code, &insn) && !ends_block(&insn) &&
	       !(insn.clobbers & CW_BIT(trail->reg))) {
		trail->machine.known &= ~insn.clobbers;
		for (size_t i = insn.op_count; i-- > 0;) {
			const struct cw_op *op = &insn.ops[i];

			if (!writes_register(op))
				continue;
			trail->machine.known &= ~CW_BIT(op->reg);
			if (op->reg == trail->reg && (!undo(trail, op) || !trail->value))
				return;
		}
	}
}

/* The register's value at the call is of use only if the callee preserved it. */
static bool may_add_to_null(const struct cw_arch *arch, const struct cw_regs *regs,
			    const struct cw_op *op, uint64_t sum)
{
	if (op->kind != CW_OP_SET || op->index != CW_NO_REG || op->base >= CW_MAX_REGS ||
	    op->base == arch->sp || (uint64_t)op->constant != sum)
		return false;
	if (regs && (arch->callee_saved & CW_BIT(op->base)) && cw_regs_has(regs, op->base))
		return regs->value[op->base] == (op->reg == op->base ? sum : 0);
	return op->base != arch->fp || op->reg == op->base;
}

/* Whether the code that sets up a call adds just that much to some register. */
static bool adds_before_call(struct cw_space *space, uint64_t return_address,
			     const struct cw_regs *regs, uint64_t sum)
{
	struct lead_in code = lead_in_to(space, return_address);
	struct cw_insn insn;

	for (bool met_call = false; take_last(&code, &insn); met_call |= ends_block(&insn)) {
		if (met_call && ends_block(&insn))
			break;
		for (size_t i = 0; i < insn.op_count; i++) {
			if (may_add_to_null(space->dump->arch, regs, &insn.ops[i], sum))
				return true;
		}
	}
	return false;
}

/* If a caller added the pointer's whole value to something, that was null: `strlen(p->name)`. */
static bool was_passed_as_member(const struct cw_scene *scene, uint64_t pointer)
{
	const struct cw_traced_thread *thread = scene->thread;
	const struct cw_stack_frame *callee = cw_scene_frame(scene, 0);
	size_t first = cw_scene_listed(scene, scene->origin);
	uint64_t mode = cw_scene_pc(scene, callee) - callee->pc;

	if (pointer < MIN_PASSED_OFFSET)
		return false;
	for (size_t i = first, calls = 0; i < thread->listed->frames.count && calls < MAX_CALLERS;
	     i++) {
		const struct cw_frame *listed = &thread->listed->frames.items[i];
		const struct cw_stack_frame *frame =
			&thread->stack.frames.items[thread->physical[i]];
		bool is_tail_call = listed->method == CW_METHOD_TAILCALL;

		if (listed->gap || listed->doubtful || listed->site->is_signal_trampoline)
			break;
		if (frame == callee || listed->site->inlined)
			continue;
		calls++;
		if (adds_before_call(scene->space,
				     is_tail_call ? listed->site->pc | mode
						  : cw_scene_pc(scene, frame),
				     is_tail_call ? NULL : frame->regs, pointer))
			return true;
	}
	return false;
}

/* With no instruction to go by: whether some register could be a base that is most of it. */
static bool may_be_in_register(const struct cw_stack_frame *frame, uint64_t address)
{
	for (unsigned reg = 0; frame && reg < CW_MAX_REGS; reg++) {
		if (cw_regs_has(frame->regs, reg) && frame->regs->value[reg] > address / 2 &&
		    frame->regs->value[reg] <= address)
			return true;
	}
	return false;
}

bool cw_is_through_null(const struct cw_fault *fault, int64_t *ret_offset)
{
	const struct cw_scene *scene = fault->scene;
	const struct cw_stack_frame *frame = fault->suspect.frame;
	const struct cw_access *access = fault->access;

	*ret_offset = cw_sign_extend(fault->address, scene->dump->word * 8);
	if (fault->address >= CW_NULL_ZONE)
		return access && access->from_null && *ret_offset > -MAX_NULL_OFFSET &&
		       *ret_offset < MAX_NULL_OFFSET;
	if (!access)
		return !may_be_in_register(frame, fault->address) ||
		       was_passed_as_member(scene, fault->address);
	/* A compiler that knows the pointer to be null leaves only the offset. */
	if (access->base == CW_NO_REG)
		return true;

	struct trail trail = { .reg = access->base, .value = access->base_value };
	cw_machine_init(&trail.machine, scene->space, frame->regs);
	if (trail.reg < CW_MAX_REGS && (trail.value || fault->address < MAX_ROUNDING)) {
		struct trail earlier = trail;

		follow_back(&earlier, fault->suspect.address);
		/* Only aligning makes 0 of a pointer that was not null. */
		if (trail.value || earlier.rounding)
			trail = earlier;
	}
	*ret_offset += (int64_t)trail.rounding;
	return !trail.value || was_passed_as_member(scene, trail.value);
}
