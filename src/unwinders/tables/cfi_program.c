#include "unwinders/tables/cfi_program.h"

#include <dwarf.h>

enum {
	MAX_REMEMBERED = 8
};

struct interpreter {
	const struct cw_arch *arch;
	const struct cw_cfi_section *section;
	const struct cw_fde *fde;
	struct cw_cursor code; /* its `failed` stands for any fault */
	uint64_t location;
	struct cw_rule *row;
	struct cw_rule initial, remembered[MAX_REMEMBERED];
	size_t remembered_count;
};

static struct cw_location in_register(const struct interpreter *run, uint64_t column)
{
	unsigned reg = cw_arch_dwarf_register(run->arch, column);

	return (struct cw_location){ .kind = reg == CW_NO_REG ? CW_UNDEFINED : CW_VALUE,
				     .base = (uint8_t)reg };
}

static void set_column(struct interpreter *run, uint64_t column, struct cw_location location)
{
	unsigned reg = cw_arch_dwarf_register(run->arch, column);

	if (column == run->fde->return_column) {
		run->row->return_address = location;
		run->row->is_outermost = false;
	}
	if (reg != CW_NO_REG && reg != run->arch->pc)
		cw_rule_set(run->row, reg, location);
}

static void restore_column(struct interpreter *run, uint64_t column)
{
	unsigned reg = cw_arch_dwarf_register(run->arch, column);
	struct cw_rule *row = run->row;

	if (column == run->fde->return_column) {
		row->return_address = run->initial.return_address;
		row->is_outermost = run->initial.is_outermost;
	}
	if (reg == CW_NO_REG)
		return;
	row->regs[reg] = run->initial.regs[reg];
	row->same = (row->same & ~CW_BIT(reg)) | (run->initial.same & CW_BIT(reg));
	row->described = (row->described & ~CW_BIT(reg)) | (run->initial.described & CW_BIT(reg));
}

static int64_t take_factored(struct interpreter *run, bool is_signed)
{
	uint64_t value = is_signed ? (uint64_t)cw_take_sleb(&run->code) : cw_take_uleb(&run->code);

	return (int64_t)(value * (uint64_t)run->fde->data_factor);
}

static struct cw_location from_cfa(enum cw_location_kind kind, int64_t offset)
{
	return (struct cw_location){ .kind = (uint8_t)kind, .base = CW_CFA, .offset = offset };
}

static struct cw_location take_expression(struct interpreter *run, enum cw_location_kind kind)
{
	return (struct cw_location){ .kind = (uint8_t)kind,
				     .expression =
					     cw_take_bytes(&run->code, cw_take_uleb(&run->code)) };
}

/* The instructions whose first operand is the column that they set. */
static void describe_column(struct interpreter *run, unsigned opcode, uint64_t column)
{
	switch (opcode) {
	case DW_CFA_offset_extended:
	case DW_CFA_offset_extended_sf:
		set_column(run, column,
			   from_cfa(CW_SAVED_AT,
				    take_factored(run, opcode != DW_CFA_offset_extended)));
		break;
	case DW_CFA_GNU_negative_offset_extended:
		set_column(run, column,
			   from_cfa(CW_SAVED_AT, (int64_t) - (uint64_t)take_factored(run, false)));
		break;
	case DW_CFA_val_offset:
	case DW_CFA_val_offset_sf:
		set_column(run, column,
			   from_cfa(CW_VALUE, take_factored(run, opcode != DW_CFA_val_offset)));
		break;
	case DW_CFA_restore_extended:
		restore_column(run, column);
		break;
	case DW_CFA_undefined:
		set_column(run, column, (struct cw_location){ .kind = CW_UNDEFINED });
		run->row->is_outermost |= column == run->fde->return_column;
		break;
	case DW_CFA_same_value:
		set_column(run, column, in_register(run, column));
		break;
	case DW_CFA_register:
		set_column(run, column, in_register(run, cw_take_uleb(&run->code)));
		break;
	case DW_CFA_expression:
		set_column(run, column, take_expression(run, CW_SAVED_AT_EXPRESSION));
		break;
	case DW_CFA_val_expression:
		set_column(run, column, take_expression(run, CW_VALUE_EXPRESSION));
		break;
	default:
		run->code.failed = true;
	}
}

static void define_cfa(struct interpreter *run, unsigned opcode)
{
	struct cw_location *cfa = &run->row->cfa;
	int64_t offset = cfa->offset;

	if (opcode == DW_CFA_def_cfa_expression)
		*cfa = take_expression(run, CW_VALUE_EXPRESSION);
	if (opcode == DW_CFA_def_cfa || opcode == DW_CFA_def_cfa_sf ||
	    opcode == DW_CFA_def_cfa_register)
		*cfa = in_register(run, cw_take_uleb(&run->code));
	if (opcode == DW_CFA_def_cfa || opcode == DW_CFA_def_cfa_offset)
		offset = (int64_t)cw_take_uleb(&run->code);
	if (opcode == DW_CFA_def_cfa_sf || opcode == DW_CFA_def_cfa_offset_sf)
		offset = take_factored(run, true);
	cfa->offset = offset;
}

static void execute(struct interpreter *run, unsigned opcode)
{
	switch (opcode) {
	case DW_CFA_advance_loc ... DW_CFA_advance_loc + 0x3f:
		run->location += (opcode & 0x3f) * run->fde->code_factor;
		break;
	case DW_CFA_offset ... DW_CFA_offset + 0x3f:
		describe_column(run, DW_CFA_offset_extended, opcode & 0x3f);
		break;
	case DW_CFA_restore ... DW_CFA_restore + 0x3f:
		restore_column(run, opcode & 0x3f);
		break;
	case DW_CFA_nop:
		break;
	case DW_CFA_set_loc:
		run->location =
			cw_cfi_take_pointer(run->section, &run->code, run->fde->pointer_encoding);
		break;
	case DW_CFA_advance_loc1 ... DW_CFA_advance_loc4:
		run->location += cw_take(&run->code, (size_t)1 << (opcode - DW_CFA_advance_loc1)) *
				 run->fde->code_factor;
		break;
	case DW_CFA_MIPS_advance_loc8:
		run->location += cw_take(&run->code, 8) * run->fde->code_factor;
		break;
	case DW_CFA_remember_state:
		if (run->remembered_count == MAX_REMEMBERED)
			run->code.failed = true;
		else
			run->remembered[run->remembered_count++] = *run->row;
		break;
	case DW_CFA_restore_state:
		if (run->remembered_count == 0)
			run->code.failed = true;
		else
			*run->row = run->remembered[--run->remembered_count];
		break;
	case DW_CFA_def_cfa ... DW_CFA_def_cfa_expression:
	case DW_CFA_def_cfa_sf:
	case DW_CFA_def_cfa_offset_sf:
		define_cfa(run, opcode);
		break;
	case DW_CFA_GNU_args_size:
		cw_take_uleb(&run->code);
		break;
	/* The same number toggles the signing of return addresses, which are stripped anyway. */
	case DW_CFA_GNU_window_save:
		for (unsigned i = 0; i < run->arch->window.count; i++)
			cw_rule_set(run->row, run->arch->window.first + i,
				    from_cfa(CW_SAVED_AT, (int64_t)i * run->arch->reg_size));
		break;
	case DW_CFA_GNU_window_save - 1:
		break;
	default:
		describe_column(run, opcode, cw_take_uleb(&run->code));
	}
}

static bool run_program(struct interpreter *run, struct cw_cursor program, uint64_t address)
{
	run->code = program;
	while (cw_cursor_left(&run->code) && run->location <= address)
		execute(run, (unsigned)cw_take(&run->code, 1));
	return !run->code.failed;
}

bool cw_cfi_run(const struct cw_arch *arch, const struct cw_cfi_section *section,
		const struct cw_fde *fde, uint64_t address, struct cw_rule *rule)
{
	struct interpreter run; /* too large to clear for every pc */

	run.arch = arch;
	run.section = section;
	run.fde = fde;
	run.location = fde->range.start & ~arch->mode_bits;
	run.row = rule;
	run.remembered_count = 0;

	rule->same = arch->callee_saved;
	rule->is_signal_frame = fde->is_signal_frame;
	unsigned return_reg = cw_arch_dwarf_register(arch, fde->return_column);
	if (return_reg == CW_NO_REG)
		return_reg = arch->link;
	if (return_reg != arch->pc && return_reg != CW_NO_REG)
		rule->return_address =
			(struct cw_location){ .kind = CW_VALUE, .base = (uint8_t)return_reg };
	/* Helpers that return through another register leave the link register alone. */
	if (arch->link != CW_NO_REG && return_reg != arch->link)
		rule->same |= CW_BIT(arch->link);

	run.initial = *rule;
	if (!run_program(&run, fde->common_program, address))
		return false;
	run.initial = *rule;
	if (!run_program(&run, fde->program, address))
		return false;

	/* The call overwrote what the caller had there. */
	if (return_reg != CW_NO_REG && !fde->is_signal_frame)
		cw_rule_set(rule, return_reg, (struct cw_location){ .kind = CW_UNDEFINED });
	return rule->is_outermost ||
	       (rule->cfa.kind != CW_UNDEFINED && rule->return_address.kind != CW_UNDEFINED);
}
