/* Instructions: those of processors, and those of DWARF's and EHABI's little machines. */
#include "fuzz.h"

#include "unwinders/tables/ehabi.h"
#include "unwinders/tables/expression.h"

#include <string.h>

enum {
	CODE_ADDRESS = 0x10000,
	BIG_ENDIAN_DATA = 1 << 7,
	OTHER_MODE = 1 << 6,
};

/* The first byte picks the target. False if there is none. */
static bool take_arch(struct cw_bytes *input, const struct cw_arch **arch, uint8_t *choices)
{
	size_t count = 1;

	if (!input->size)
		return false;
	while (cw_arches[count])
		count++;
	*choices = *input->data++;
	input->size--;
	*arch = cw_arches[(*choices & (OTHER_MODE - 1)) % count];
	return true;
}

void fuzz_expression(struct cw_bytes input)
{
	const struct cw_search_options search = fuzz_search(NULL);
	const uint64_t first = CODE_ADDRESS;
	struct cw_regs regs = { .known = CW_BITS(0, 7) };
	const struct cw_arch *arch;
	struct cw_space *space;
	uint64_t value;
	uint8_t choices;

	if (!take_arch(&input, &arch, &choices))
		return;

	struct cw_dump *dump = cw_dump_create();
	EXPECT(dump);
	dump->arch = arch;
	dump->word = arch->word;
	dump->big_endian = choices & BIG_ENDIAN_DATA;
	EXPECT(cw_space_create(dump, &search, &space, NULL));
	cw_evaluate(space, &regs, input, choices & OTHER_MODE ? &first : NULL, &value);
	cw_space_destroy(space);
	cw_dump_destroy(dump);
}

void fuzz_ehabi(struct cw_bytes input)
{
	struct cw_rule rule = { 0 };

	cw_ehabi_run(input, &rule);
}

static bool is_register(unsigned reg)
{
	return reg < CW_OP_REGS || reg == CW_NO_REG;
}

/* What code analysis relies on. */
static void check_instruction(const struct cw_insn *insn, size_t available)
{
	EXPECT(insn->size > 0 && insn->size <= available);
	EXPECT(insn->op_count <= CW_MAX_OPS && is_register(insn->target_reg));
	for (const struct cw_op *op = insn->ops; op < insn->ops + insn->op_count; op++) {
		EXPECT(is_register(op->reg) && is_register(op->base) && is_register(op->index));
		EXPECT(op->shift < 64);
	}
}

void fuzz_decoders(struct cw_bytes input)
{
	const struct cw_arch *arch;
	struct cw_insn insn;
	uint8_t choices;
	char text[128];

	if (!take_arch(&input, &arch, &choices) || !arch->decode)
		return;

	struct cw_code_bytes code = {
		.address = CODE_ADDRESS | (choices & OTHER_MODE ? arch->mode_bits : 0),
		.bytes = input,
		.big_endian = choices & BIG_ENDIAN_DATA,
	};
	if (arch->find_far_jump)
		EXPECT(arch->find_far_jump(&code, (struct cw_range){ 0, CODE_ADDRESS }) <=
		       input.size);
	if (arch->format && arch->format(&code, text, sizeof(text)))
		fuzz_check_printable(text, strlen(text));
	while (cw_decode(arch, &code, &insn)) {
		check_instruction(&insn, code.bytes.size);
		code.address += insn.size;
		code.bytes.data += insn.size;
		code.bytes.size -= insn.size;
	}
}
