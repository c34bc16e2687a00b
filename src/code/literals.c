#include "code/literals.h"

#include "base/cursor.h"

enum {
	BLOCK = 4096, /* no less than any target's reach */
	/* A block, with the one before it: the loads there can reach into it. */
	SPAN = 2 * BLOCK,
	UNIT = 2,
	WORD = 4,
};

struct literals {
	uint8_t bits[SPAN / UNIT / 8];
};

struct sweep {
	uint64_t start; /* the address of the span */
	uint8_t bytes[SPAN];
	size_t end;
	bool big_endian;
	uint64_t bound;       /* the constant of the last comparison, or UINT32_MAX */
	struct cw_op pointer; /* the last instruction, if it set a register to a constant */
	struct literals loaded, *found;
};

static bool is_marked(const struct literals *literals, uint64_t offset)
{
	return literals->bits[offset / UNIT / 8] >> offset / UNIT % 8 & 1;
}

static void mark(struct literals *literals, uint64_t offset, size_t size)
{
	for (uint64_t at = offset; at < SPAN && at < offset + size; at += UNIT)
		literals->bits[at / UNIT / 8] |= 1 << at / UNIT % 8;
}

/* A jump table of half distances follows its jump, and ends at or before its first target. */
static size_t table_size(const struct sweep *sweep, size_t table, size_t entry_size)
{
	size_t size = 0, limit = CW_MIN(sweep->end - table, (sweep->bound + 1) * entry_size);

	for (; size + entry_size <= limit; size += entry_size) {
		size_t distance =
			2 * cw_load(sweep->bytes + table + size, entry_size, sweep->big_endian);
		if (distance <= size)
			break;
		limit = CW_MIN(limit, distance);
	}
	return size + size % UNIT;
}

static bool is_constant(const struct cw_op *op)
{
	return op->base == CW_NO_REG && op->index == CW_NO_REG;
}

static void note_load(struct sweep *sweep, const struct cw_op *load, size_t next)
{
	uint64_t offset = (uint64_t)load->constant - sweep->start;

	/* A pair of words is loaded through a register that has just been pointed at it. */
	if (load->base != CW_NO_REG && load->base == sweep->pointer.reg)
		offset += (uint64_t)sweep->pointer.constant;
	else if (!is_constant(load))
		return;
	if (offset >= next && offset % WORD == 0)
		mark(&sweep->loaded, offset, CW_MAX(load->size, WORD));
}

/* Returns the size of the table that follows the instruction, if one does. */
static size_t note_insn(struct sweep *sweep, const struct cw_insn *insn, size_t next)
{
	const struct cw_op *first = insn->ops;

	for (const struct cw_op *op = first; op < first + insn->op_count; op++) {
		if (op->kind == CW_OP_COMPARE && op->reg != CW_NO_REG)
			sweep->bound = is_constant(op) ? (uint32_t)op->constant : UINT32_MAX;
		else if (op->kind == CW_OP_LOAD)
			note_load(sweep, op, next);
	}
	sweep->pointer.reg = CW_NO_REG;
	if (!insn->op_count)
		return 0;
	if (first->kind == CW_OP_SET && is_constant(first))
		sweep->pointer = *first;

	bool reads_table = insn->flow == CW_FLOW_JUMP && first->kind == CW_OP_LOAD &&
			   first->base == CW_NO_REG && first->size < WORD &&
			   (uint64_t)first->constant == sweep->start + next;
	return reads_table ? table_size(sweep, next, first->size) : 0;
}

/*
 * Pools follow their loads, so one pass can step over each of them and stay in step. Other data
 * may decode as a load too. So what was loaded counts only where the code does not run on into it,
 * and is forgotten at a word of zeros, which is no code.
 */
static void run(struct sweep *sweep, const struct cw_arch *arch, size_t at, uint64_t mode)
{
	bool runs_on = false;
	struct cw_insn insn;

	while (at < sweep->end) {
		struct cw_code_bytes raw = { (sweep->start + at) | mode,
					     { sweep->bytes + at, sweep->end - at },
					     sweep->big_endian };
		if (!runs_on && is_marked(&sweep->loaded, at)) {
			mark(sweep->found, at, UNIT);
			at += UNIT;
		} else if (runs_on && raw.bytes.size >= WORD &&
			   !cw_load(raw.bytes.data, WORD, false)) {
			sweep->loaded = (struct literals){ 0 };
			at += WORD;
		} else if (cw_decode(arch, &raw, &insn)) {
			size_t table = note_insn(sweep, &insn, at + insn.size);
			mark(sweep->found, at + insn.size, table);
			at += insn.size + table;
			if (!insn.is_padding)
				runs_on = insn.flow == CW_FLOW_NEXT || insn.condition != CW_ALWAYS;
		} else {
			runs_on = false;
			at += arch->code_alignment;
		}
	}
}

static void find_literals(struct cw_code_context *code, uint64_t block, uint64_t mode,
			  struct literals *ret)
{
	struct sweep sweep = { .start = block - BLOCK,
			       .big_endian = code->space->dump->big_endian,
			       .pointer.reg = CW_NO_REG,
			       .bound = UINT32_MAX,
			       .found = ret };
	size_t from = cw_has_code_bytes(code, sweep.start) ? 0 : BLOCK;

	sweep.end = from +
		    cw_space_read(code->space, sweep.start + from, sweep.bytes + from, SPAN - from);
	run(&sweep, code->arch, from, mode);
}

bool cw_is_literal(struct cw_code_context *code, uint64_t address)
{
	if (!code->arch->has_literal_pools)
		return false;

	uint64_t mode = address & code->arch->mode_bits, block = address - address % BLOCK;
	struct literals *literals = cw_map_get(&code->literals, block | mode);
	if (!literals) {
		literals = CW_NEW(&code->arena, struct literals, 1);
		if (!literals || !cw_map_put(&code->literals, block | mode, literals))
			return false;
		find_literals(code, block, mode, literals);
	}
	return is_marked(literals, BLOCK + address % BLOCK);
}
