#include "lowering.h"

#include "unit.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct writer {
	const struct cw_arch *arch;
	FILE *out;
};

static const char *name_of(const struct writer *w, unsigned reg)
{
	if (reg == CW_TEMP || reg == CW_TEMP2)
		return reg == CW_TEMP ? "tmp" : "tmp2";
	return reg < w->arch->register_count ? w->arch->registers[reg].name : "?";
}

static void start_part(const struct writer *w, const char *text)
{
	fprintf(w->out, "%s%s", ftell(w->out) ? "; " : "", text);
}

static void write_sum(const struct writer *w, const struct cw_op *op)
{
	bool has_base = op->base != CW_NO_REG, has_index = op->index != CW_NO_REG;

	if (has_base)
		fputs(name_of(w, op->base), w->out);
	if (has_index && (has_base || op->kind == CW_OP_SUBTRACT))
		fputc(op->kind == CW_OP_SUBTRACT ? '-' : '+', w->out);
	if (has_index)
		fputs(name_of(w, op->index), w->out);
	if (has_index && op->shift)
		fprintf(w->out, "<<%u", op->shift);
	if (!has_base && !has_index)
		fprintf(w->out, op->constant > 0xfff ? "%#" PRIx64 : "%" PRId64, op->constant);
	else if (op->constant)
		fprintf(w->out, "%+" PRId64, op->constant);
}

static void write_op(const struct writer *w, const struct cw_op *op)
{
	const char *reg = name_of(w, op->reg);

	start_part(w, op->kind == CW_OP_STORE ? "[" : reg);
	if (op->kind == CW_OP_AND || op->kind == CW_OP_OR) {
		fprintf(w->out, " = %s %c %#" PRIx64, name_of(w, op->base),
			op->kind == CW_OP_AND ? '&' : '|', op->constant);
		return;
	}
	if (op->kind == CW_OP_SHIFT_RIGHT) {
		fprintf(w->out, " = %s >> %" PRId64, name_of(w, op->base), op->constant);
		return;
	}
	if (op->kind == CW_OP_EXTEND) {
		fprintf(w->out, " = extend %s:%u", name_of(w, op->base), op->size);
		return;
	}
	if (op->kind != CW_OP_STORE)
		fputs(op->kind == CW_OP_COMPARE ? " <> "
		      : op->kind == CW_OP_LOAD  ? " = ["
						: " = ",
		      w->out);
	write_sum(w, op);
	if (op->kind == CW_OP_LOAD)
		fprintf(w->out, "]:%u%s", op->size, op->is_signed ? "s" : "");
	if (op->kind == CW_OP_STORE)
		fprintf(w->out, "]:%u = %s", op->size, reg);
}

static void write_flow(const struct writer *w, const struct cw_insn *insn)
{
	static const char *const flows[] = { "", "jump", "call", "return", "stop" };
	static const char *const conditions[] = { "",       " if ==", " if !=", " if >",
						  " if >=", " if <",  " if <=", " if ?" };
	static const char *const delays[] = { "", ", delay", ", delay if taken",
					      ", delay if not taken" };

	start_part(w, flows[insn->flow]);
	if (insn->target_reg != CW_NO_REG)
		fprintf(w->out, " %s", name_of(w, insn->target_reg));
	else if (insn->flow != CW_FLOW_STOP)
		fprintf(w->out, " %#" PRIx64, insn->target);
	fprintf(w->out, "%s%s", conditions[insn->condition], delays[insn->delay]);
	if (insn->helper_link)
		fprintf(w->out, ", helper %s", name_of(w, insn->helper_link));
}

static void write_instruction(const struct writer *w, const struct cw_insn *insn)
{
	/* Forgetting a comparison is too common to be worth spelling out. */
	for (unsigned i = 0; i < insn->op_count; i++)
		if (insn->ops[i].kind != CW_OP_COMPARE || insn->ops[i].reg != CW_NO_REG)
			write_op(w, &insn->ops[i]);
	if (insn->clobbers)
		start_part(w, "lose");
	for (unsigned reg = 0; reg < CW_MAX_REGS; reg++)
		if (insn->clobbers & CW_BIT(reg))
			fprintf(w->out, " %s", name_of(w, reg));
	if (insn->is_padding)
		start_part(w, "padding");
	if (insn->is_system_call)
		start_part(w, "system call");
	if (insn->flow != CW_FLOW_NEXT)
		write_flow(w, insn);
}

void describe_lowering(const struct cw_arch *arch, const struct cw_code_bytes *code, char *text,
		       size_t size)
{
	struct writer w = { arch, fmemopen(text, size, "w") };
	struct cw_insn insn;

	REQUIRE(w.out);
	text[0] = 0;
	if (cw_decode(arch, code, &insn))
		write_instruction(&w, &insn);
	else
		start_part(&w, "invalid");
	fclose(w.out);
}

void check_lowerings_at(const struct cw_arch *arch, uint64_t address, bool big_endian,
			const struct lowering_case *cases, size_t count)
{
	for (const struct lowering_case *test = cases; test < cases + count; test++) {
		uint8_t bytes[16];
		char text[1024];
		struct cw_code_bytes code = { address, { bytes, 0 }, big_endian };

		for (const char *at = test->hex; *at && code.bytes.size < sizeof(bytes); at += 2)
			bytes[code.bytes.size++] =
				(uint8_t)strtoul((char[]){ at[0], at[1], 0 }, NULL, 16);
		describe_lowering(arch, &code, text, sizeof(text));
		if (strcmp(text, test->lowered) != 0)
			printf("%s: got \"%s\", not \"%s\"\n", test->assembly, text, test->lowered);
		CU_ASSERT_STRING_EQUAL(text, test->lowered);
	}
}

void check_lowerings(const struct cw_arch *arch, bool big_endian, const struct lowering_case *cases,
		     size_t count)
{
	check_lowerings_at(arch, LOWERING_ADDRESS, big_endian, cases, count);
}
