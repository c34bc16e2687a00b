/* CFI records, programs and expressions, written out byte by byte as DWARF 5, 6.4 has them. */
#include "arch/x86/x86.h"
#include "symbols/dwarf/operands.h"
#include "unit.h"
#include "unwinders/tables/cfi_program.h"

#include <dwarf.h>
#include <elf.h>

enum {
	SECTION = 0x2000,
	FUNCTION = 0x1000,
	FDE = 24
};

// clang-format off
static const uint8_t eh_frame[] = {
	20, 0, 0, 0, 0, 0, 0, 0, 1, 'z', 'R', 0, 1, 0x78, 16, 1, DW_EH_PE_pcrel | DW_EH_PE_sdata4,
	DW_CFA_def_cfa, 7, 8, DW_CFA_offset | 16, 1, DW_CFA_nop, DW_CFA_nop,
	/* The FDE: its start, 0x1000, lies 0x1020 before the field that gives it. */
	36, 0, 0, 0, 28, 0, 0, 0, 0xe0, 0xef, 0xff, 0xff, 0x00, 0x02, 0, 0, 0,
	DW_CFA_advance_loc | 1, DW_CFA_def_cfa_offset, 16, DW_CFA_offset | 6, 2,
	DW_CFA_advance_loc | 3, DW_CFA_def_cfa_register, 6,
	DW_CFA_advance_loc2, 0x00, 0x01, DW_CFA_remember_state, DW_CFA_def_cfa, 7, 8, DW_CFA_restore | 6,
	DW_CFA_advance_loc | 1, DW_CFA_restore_state,
	DW_CFA_advance_loc | 16, DW_CFA_undefined, 16, DW_CFA_nop, DW_CFA_nop,
};

/* Big-endian, with 4-byte addresses, a version 4 CIE and a return address in a register. */
static const uint8_t debug_frame[] = {
	0, 0, 0, 16, 0xff, 0xff, 0xff, 0xff, 4, 0, 4, 0, 2, 0x7c, 8, DW_CFA_def_cfa, 4, 0, DW_CFA_nop, DW_CFA_nop,
	0, 0, 0, 22, 0, 0, 0, 0, 0, 0, 0x10, 0x00, 0, 0, 0, 0x40,
	DW_CFA_register, 8, 1, DW_CFA_advance_loc | 4, DW_CFA_val_expression, 3, 1, DW_OP_lit7, DW_CFA_def_cfa_offset_sf, 0x7d,
};

// clang-format on

static bool rule_at(struct cw_cfi_section section, size_t offset, uint64_t address,
		    struct cw_rule *ret)
{
	const struct cw_arch *arch =
		cw_arch_for_elf(section.word == 8 ? EM_X86_64 : EM_386, section.word, 0);
	struct cw_fde fde;

	*ret = (struct cw_rule){ 0 };
	return cw_cfi_read_fde(&section, offset, &fde) && cw_range_has(fde.range, address) &&
	       cw_cfi_run(arch, &section, &fde, address, ret);
}

static bool eh_rule_at(size_t size, uint64_t offset, struct cw_rule *ret)
{
	return rule_at((struct cw_cfi_section){ .bytes = { eh_frame, size },
						.address = SECTION,
						.word = 8 },
		       FDE, FUNCTION + offset, ret);
}

TEST(rows_follow_the_prologue_and_an_epilogue_in_the_middle)
{
	static const struct {
		uint64_t offset;
		unsigned base;
		int64_t cfa;
		bool has_saved_bp;
	} rows[] = {
		{ 0, CW_X86_SP, 8, false },     { 1, CW_X86_SP, 16, true },
		{ 3, CW_X86_SP, 16, true },     { 4, CW_X86_BP, 16, true },
		{ 0x104, CW_X86_SP, 8, false }, { 0x105, CW_X86_BP, 16, true },
	};
	struct cw_rule rule;

	for (size_t i = 0; i < CW_COUNT(rows); i++) {
		REQUIRE(eh_rule_at(sizeof(eh_frame), rows[i].offset, &rule));
		CU_ASSERT_EQUAL(rule.cfa.base, rows[i].base);
		CU_ASSERT_EQUAL(rule.cfa.offset, rows[i].cfa);
		CU_ASSERT_EQUAL(rule.return_address.offset, -8);
		CU_ASSERT_EQUAL(!(rule.same & CW_BIT(CW_X86_BP)), rows[i].has_saved_bp);
		CU_ASSERT(!rows[i].has_saved_bp || rule.regs[CW_X86_BP].offset == -16);
		CU_ASSERT(rule.same & CW_BIT(CW_X86_BX));
		CU_ASSERT_FALSE(rule.same & CW_BIT(CW_X86_AX));
		CU_ASSERT_FALSE(rule.is_outermost);
	}
}

TEST(an_undefined_return_address_ends_the_stack)
{
	struct cw_rule rule;

	CU_ASSERT(eh_rule_at(sizeof(eh_frame), 0x115, &rule) && rule.is_outermost);
	CU_ASSERT_FALSE(eh_rule_at(sizeof(eh_frame), 0x200, &rule));
}

TEST(a_cut_record_gives_no_rule)
{
	struct cw_rule rule;

	for (size_t size = 0; size < sizeof(eh_frame); size++)
		CU_ASSERT_FALSE(eh_rule_at(size, 0, &rule));
}

TEST(debug_frame_in_the_other_byte_order)
{
	struct cw_cfi_section section = { .bytes = { debug_frame, sizeof(debug_frame) },
					  .word = 4,
					  .big_endian = true,
					  .is_debug_frame = true };
	struct cw_rule rule;

	CU_ASSERT_EQUAL(cw_cfi_next_record(&section, 0), 20);
	REQUIRE(rule_at(section, 20, FUNCTION + 7, &rule));
	CU_ASSERT(rule.return_address.kind == CW_VALUE && rule.return_address.base == CW_X86_CX);
	CU_ASSERT_EQUAL(rule.cfa.offset, 0);
	REQUIRE(rule_at(section, 20, FUNCTION + 8, &rule));
	CU_ASSERT_EQUAL(rule.cfa.offset, 12);
	CU_ASSERT_EQUAL(rule.regs[CW_X86_BX].kind, CW_VALUE_EXPRESSION);
}

static uint64_t operate(unsigned word, uint64_t left, uint64_t right, uint8_t opcode)
{
	struct cw_operands stack = { .word = word };

	cw_operand_push(&stack, left);
	cw_operand_push(&stack, right);
	CU_ASSERT(cw_operate(&stack, opcode, 0));
	return stack.failed ? 999 : cw_operand_pop(&stack);
}

TEST(arithmetic_has_the_targets_width_and_never_traps)
{
	CU_ASSERT_EQUAL(operate(4, 1, 2, DW_OP_minus), 0xffffffff);
	CU_ASSERT_EQUAL(operate(4, 0xffffffff, 0, DW_OP_lt), 1);
	CU_ASSERT_EQUAL(operate(8, 0xffffffff, 0, DW_OP_lt), 0);
	CU_ASSERT_EQUAL(operate(4, 0x80000000, 4, DW_OP_shra), 0xf8000000);
	CU_ASSERT_EQUAL(operate(8, 1, 64, DW_OP_shl), 0);
	CU_ASSERT_EQUAL(operate(8, CW_BIT(63), UINT64_MAX, DW_OP_div), CW_BIT(63));
	CU_ASSERT_EQUAL(operate(8, 1, 0, DW_OP_div), 999);
	CU_ASSERT_EQUAL(operate(8, 1, 2, DW_OP_swap), 1);
	CU_ASSERT_EQUAL(operate(8, 1, 2, DW_OP_rot), 999);
}
