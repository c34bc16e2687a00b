#include "runtimes/log_message.h"

#include "base/text.h"
#include "code/callee.h"
#include "code/emulator.h"

enum {
	MAX_RAW_FRAMES = 16 * 1024, /* bytes */
	STRIPPED_DEPTH = 5,         /* past raise, its helpers and abort */
};

static const char check_failed[] = "Check failed: ";

bool cw_conclude_fatal_log(struct cw_evidence *evidence, const char *logger, const char *text)
{
	cw_set_message(evidence, text);
	if (text && cw_starts_with(text, check_failed))
		return cw_conclude(evidence, CW_CRASH_ASSERTION, "a check failed");
	return cw_conclude(evidence, CW_CRASH_ABORT, "the program logged a fatal error through %s",
			   logger);
}

/*
 * Nothing marks where the condition ends and the program's own text begins, and that text may hold
 * data. So this takes words only for as long as operators and brackets join them.
 */
static size_t condition_length(const char *text)
{
	static const char operators[] = "=!<>&|+-*/%^?:,";
	const char *end = text;

	for (int depth = 0; *end && *end != '\n'; end++) {
		depth += (*end == '(' || *end == '[') - (*end == ')' || *end == ']');
		if (*end != ' ' || depth > 0 || end == text)
			continue;

		const char *before = end;
		while (before > text && strchr(operators, before[-1]))
			before--;

		size_t length = strspn(end + 1, operators);
		bool follows_operator = before > text && before < end && before[-1] == ' ';
		if (!follows_operator && !(length && end[1 + length] == ' '))
			break;
	}
	return (size_t)(end - text);
}

void cw_check_details(const struct cw_crash *crash, struct cw_arena *arena,
		      struct cw_crash_details *details)
{
	if (crash->kind != CW_CRASH_ASSERTION || !crash->message ||
	    !cw_starts_with(crash->message, check_failed))
		return;

	const char *condition = crash->message + strlen(check_failed);
	details->was_plain_abort = true;
	details->condition = cw_arena_strndup(arena, condition, condition_length(condition));
}

const char *cw_raw_log_text(struct cw_evidence *evidence, size_t depth)
{
	static const char label[] = "] RAW: ";
	struct cw_range frames = cw_evidence_stack(evidence, 0, depth + 1);
	size_t size = (size_t)CW_MIN(frames.end - frames.start, MAX_RAW_FRAMES);
	char *bytes = CW_NEW(evidence->scratch, char, size + 1);

	if (!bytes)
		return NULL;
	size = cw_dump_read(evidence->dump, frames.start, bytes, size);

	/* A second one is what an earlier call left behind, and either may be that. */
	char *found = memmem(bytes, size, label, strlen(label));
	if (!found || memmem(found + 1, size - (size_t)(found + 1 - bytes), label, strlen(label)))
		return NULL;
	return found + strlen(label);
}

bool cw_aborted_in_stripped_program(const struct cw_evidence *evidence)
{
	size_t depth;

	depth = cw_evidence_find_role(evidence, CW_ROLE_ABORT, &depth) ? depth + 1 : STRIPPED_DEPTH;

	const struct cw_stack_frame *caller = cw_evidence_frame(evidence, depth);
	return caller && evidence->space->main &&
	       cw_range_has(evidence->space->main->range, caller->pc) &&
	       !cw_evidence_function(evidence, depth);
}

struct cw_constants cw_constant_arguments(struct cw_evidence *evidence, size_t depth)
{
	const struct cw_stack_frame *frame = cw_evidence_frame(evidence, depth);
	uint64_t scratch = cw_scratch_registers(evidence->dump->arch), value;
	struct cw_constants constants = { 0 };
	struct cw_emulator emulator;
	struct cw_insn insn;

	if (!frame)
		return constants;

	struct cw_block block =
		cw_block_of_transfer(evidence->space, cw_evidence_pc(evidence, frame));
	cw_emulator_init(&emulator, evidence->space, NULL);
	emulator.reads = CW_READS_MODULES;
	for (size_t i = 0;
	     i < block.count && cw_instruction_at(evidence->space, block.starts[i], &insn); i++) {
		/* What was loaded before a branch, or to be stored, may serve something else. */
		if (insn.flow == CW_FLOW_JUMP)
			emulator.known = 0;
		cw_emulator_run(&emulator, &insn);
		for (const struct cw_op *op = insn.ops; op < insn.ops + insn.op_count; op++)
			if (op->kind == CW_OP_STORE && op->reg < CW_MAX_REGS)
				emulator.known &= ~CW_BIT(op->reg);
	}
	for (unsigned reg = 0; reg < CW_MAX_REGS; reg++)
		if ((scratch & CW_BIT(reg)) && cw_emulator_get(&emulator, reg, &value) &&
		    cw_space_module_at(evidence->space, value) &&
		    !cw_evidence_is_data(evidence, value))
			constants.items[constants.count++] = value;
	return constants;
}
