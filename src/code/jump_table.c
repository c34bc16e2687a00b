#include "code/jump_table.h"

#include "code/imports.h"
#include "code/literals.h"
#include "code/prologue.h"
#include "code/sweep.h"

enum {
	MAX_UNCHECKED_ENTRIES = 512,
	/* Without a range check, an entry that leads further than this is another table's. */
	MAX_UNCHECKED_DISTANCE = 128 * 1024,
	ENTRIES_TO_TEST = 3,
};

static bool read_target(struct cw_code_context *code, const struct cw_atom *table, int64_t base,
			uint64_t index, uint64_t *ret)
{
	uint64_t entry = index << table->stride;
	uint64_t address = cw_arch_address(code->arch, (uint64_t)table->address.offset + entry);

	if (table->kind == CW_ATOM_ENTRY && table->size == code->arch->word && !base)
		return cw_relocated_pointer(code, address, ret);
	if (table->kind == CW_ATOM_ENTRY) {
		if (!cw_space_read_number(code->space, address, table->size, &entry))
			return false;
		if (table->is_signed || table->size == 4)
			entry = (uint64_t)cw_sign_extend(entry, table->size * 8u);
	}
	*ret = cw_arch_address(code->arch, (uint64_t)base + (entry << table->shift % 64));
	return true;
}

/* A switch that needs no range check may follow some other comparison, whose bound is too high. */
static bool overruns(struct cw_code_context *code, const struct cw_path *path,
		     const struct cw_atom *table, int64_t base)
{
	uint64_t size = path->table_size, target;

	for (uint64_t index = size - CW_MIN(size, ENTRIES_TO_TEST); index < size; index++)
		if (!read_target(code, table, base, index, &target) ||
		    !cw_space_is_code(code->space, target) ||
		    cw_placement_of(code, target) == CW_WITHIN_INSN)
			return true;
	return false;
}

/* The number of entries, if the range check or the layout of the code tells it; else 0. */
static uint64_t known_size(struct cw_code_context *code, const struct cw_path *path,
			   const struct cw_atom *table, int64_t base)
{
	uint64_t start = cw_arch_address(code->arch, (uint64_t)table->address.offset) |
			 (path->address & code->arch->mode_bits);
	uint64_t count = 0;

	if (code->arch->code_alignment == 1 && overruns(code, path, table, base))
		return 0;
	if (path->table_size || table->kind != CW_ATOM_ENTRY || table->size >= 4)
		return path->table_size;
	while (count < MAX_UNCHECKED_ENTRIES &&
	       cw_is_literal(code, start + (count << table->stride)))
		count++;
	return count;
}

/* Raises the risk for an entry of a table of unknown size; false if it is past the end. */
static bool weigh_entry(struct cw_code_context *code, const struct cw_path *path, uint64_t index,
			uint64_t target, bool is_pointer, uint32_t *risk)
{
	uint64_t distance = CW_MAX(target, path->address) - CW_MIN(target, path->address);

	/* A pointer needs no base, so it leads to an instruction, if perhaps in a cold part. */
	if (is_pointer) {
		*risk = index > 1 ? CW_RISK_DOUBT : 0;
		return true;
	}
	if (distance > MAX_UNCHECKED_DISTANCE)
		return false;

	enum cw_placement placement = index ? cw_placement_of(code, target) : CW_STARTS_BLOCK;
	if (index > 1)
		*risk = CW_MAX(*risk, placement == CW_STARTS_BLOCK ? CW_RISK_DOUBT : CW_RISK_GUESS);
	return placement != CW_WITHIN_INSN;
}

/*
 * Short entries lead somewhere near whatever they hold, so the end of their table shows only when
 * one leads past the start of the next function. `furthest` is the last target known not to.
 */
static bool leaves_function(struct cw_code_context *code, uint64_t *furthest, uint64_t target)
{
	struct cw_sweep sweep;
	uint64_t start;
	bool leaves = false;

	if (target <= *furthest)
		return false;
	cw_sweep_init(&sweep, code, target);
	while (!leaves && cw_sweep_next(&sweep, &start) && start > *furthest)
		leaves = start != target && cw_is_function_entry(code, start);
	cw_sweep_deinit(&sweep);
	*furthest = target;
	return leaves;
}

bool cw_branch_to_table(struct cw_explorer *explorer, const struct cw_path *path,
			struct cw_value target)
{
	struct cw_code_context *code = explorer->code;
	const struct cw_atom table = *cw_atom_of(code, target);

	if (table.is_lost || (table.kind == CW_ATOM_SCALED && !path->table_size))
		return false;

	uint64_t start = cw_arch_address(code->arch, (uint64_t)table.address.offset);
	uint64_t size = known_size(code, path, &table, target.offset);
	uint64_t count = size ? size : MAX_UNCHECKED_ENTRIES;
	uint64_t index = 0, address, previous = 0, furthest = path->address;
	/* Testing for an entry explores too, and must not come back here. */
	bool checks_function = !size && table.size < 4 && explorer->knows_callees;
	bool holds_pointers = table.size == code->arch->word && !target.offset;
	uint32_t risk = 0;
	struct cw_path branch;

	cw_path_copy(&branch, path);
	for (; index < count && read_target(code, &table, target.offset, index, &address);
	     index++) {
		uint64_t plain = cw_plain_pc(code->arch, address);

		address |= path->address & code->arch->mode_bits;
		if (!cw_space_is_code(code->space, plain) ||
		    (!size && !weigh_entry(code, path, index, address, holds_pointers, &risk)))
			break;
		if (checks_function && index > 1 && leaves_function(code, &furthest, address))
			break;
		branch.guessed_case |= risk > 0;
		if (address != previous)
			cw_explore_branch(explorer, &branch, address, risk);
		previous = address;
		/* A table among the code ends where its first case begins, if not before. */
		if (table.kind == CW_ATOM_ENTRY && plain > start)
			count = CW_MIN(count, (plain - start) >> table.stride);
	}
	return index > 0;
}
