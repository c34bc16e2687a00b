#include "code/emulator.h"

#include <inttypes.h>

enum {
	MAX_INSTRUCTION_SIZE = 16,
};

void cw_emulator_init(struct cw_emulator *emulator, struct cw_space *space,
		      const struct cw_regs *regs)
{
	*emulator = (struct cw_emulator){ .space = space };
	for (unsigned reg = 0; regs && reg < CW_MAX_REGS; reg++) {
		if (cw_regs_has(regs, reg))
			cw_emulator_set(emulator, reg, regs->value[reg]);
	}
}

bool cw_emulator_get(const struct cw_emulator *emulator, unsigned reg, uint64_t *ret)
{
	if (reg >= CW_OP_REGS || !(emulator->known & CW_BIT(reg)))
		return false;
	*ret = emulator->value[reg];
	return true;
}

void cw_emulator_set(struct cw_emulator *emulator, unsigned reg, uint64_t value)
{
	emulator->known |= CW_BIT(reg);
	emulator->value[reg] = cw_arch_address(emulator->space->dump->arch, value);
}

static void store(struct cw_emulator *emulator, uint64_t address, unsigned size,
		  const uint64_t *value)
{
	if (emulator->store_count == CW_COUNT(emulator->stores)) {
		emulator->reads = CW_MIN(emulator->reads, CW_READS_MODULES);
		return;
	}
	size_t at = emulator->store_count++;

	emulator->stores[at].address = address;
	emulator->stores[at].size = (uint8_t)size;
	emulator->stores[at].is_known = value != NULL;
	emulator->stores[at].value = value ? *value : 0;
}

static bool load(const struct cw_emulator *emulator, uint64_t address, unsigned size, uint64_t *ret)
{
	if (emulator->reads == CW_READS_NOTHING || size < 1 || size > 8 ||
	    (emulator->reads == CW_READS_MODULES && !cw_space_module_at(emulator->space, address)))
		return false;
	for (size_t i = emulator->store_count; i-- > 0;) {
		if (emulator->stores[i].address == address) {
			*ret = emulator->stores[i].value;
			return emulator->stores[i].is_known && emulator->stores[i].size == size;
		}
	}
	return cw_space_read_number(emulator->space, address, size, ret);
}

static bool term(const struct cw_emulator *emulator, unsigned reg, uint64_t *ret)
{
	*ret = 0;
	return reg == CW_NO_REG || cw_emulator_get(emulator, reg, ret);
}

static void note_access(struct cw_emulator *emulator, const struct cw_op *op,
			const uint64_t *address)
{
	uint64_t base = 0;
	bool has_base = cw_emulator_get(emulator, op->base, &base);

	/* An unscaled index may be the pointer itself. */
	emulator->accesses[emulator->access_count++] = (struct cw_access){
		.address = address ? *address : 0,
		.is_known = address != NULL,
		.is_write = op->kind == CW_OP_STORE,
		.from_null = has_base && !base && (op->index == CW_NO_REG || op->shift),
		.size = op->size,
		.base = op->base,
		.base_value = base,
	};
}

static void run_op(struct cw_emulator *emulator, const struct cw_op *op)
{
	uint64_t base = 0, index = 0, value = 0;
	bool known = term(emulator, op->base, &base) && term(emulator, op->index, &index);
	uint64_t constant = (uint64_t)op->constant;
	uint64_t sum = cw_arch_address(emulator->space->dump->arch,
				       base + (index << op->shift % 64) + constant);

	switch ((enum cw_op_kind)op->kind) {
	case CW_OP_SET:
		value = sum;
		break;
	case CW_OP_SUBTRACT:
		value = base - (index << op->shift % 64) + constant;
		break;
	case CW_OP_AND:
		value = base & constant;
		break;
	case CW_OP_OR:
		value = base | constant;
		break;
	case CW_OP_LOAD:
		note_access(emulator, op, known ? &sum : NULL);
		known = known && load(emulator, sum, op->size, &value);
		if (known && op->is_signed)
			value = (uint64_t)cw_sign_extend(value, op->size * 8);
		break;
	case CW_OP_STORE:
		note_access(emulator, op, known ? &sum : NULL);
		if (known)
			store(emulator, sum, op->size,
			      cw_emulator_get(emulator, op->reg, &value) ? &value : NULL);
		return;
	default:
		return;
	}
	if (op->reg >= CW_OP_REGS)
		return;
	if (known)
		cw_emulator_set(emulator, op->reg, value);
	else
		emulator->known &= ~CW_BIT(op->reg);
}

void cw_emulator_run(struct cw_emulator *emulator, const struct cw_insn *insn)
{
	emulator->access_count = 0;
	emulator->known &= ~CW_BITS(CW_TEMP, CW_OP_REGS - 1);
	for (size_t i = 0; i < insn->op_count; i++)
		run_op(emulator, &insn->ops[i]);
	emulator->known &= ~insn->clobbers;
}

bool cw_emulator_target(const struct cw_emulator *emulator, const struct cw_insn *insn,
			uint64_t *ret)
{
	*ret = insn->target;
	return insn->target_reg == CW_NO_REG || cw_emulator_get(emulator, insn->target_reg, ret);
}

static struct cw_code_bytes fetch(struct cw_space *space, uint64_t address,
				  uint8_t bytes[MAX_INSTRUCTION_SIZE])
{
	uint64_t plain = address & ~space->dump->arch->mode_bits;

	return (struct cw_code_bytes){
		.address = address,
		.bytes = { bytes, cw_space_read(space, plain, bytes, MAX_INSTRUCTION_SIZE) },
		.big_endian = space->dump->big_endian,
	};
}

bool cw_instruction_at(struct cw_space *space, uint64_t address, struct cw_insn *ret)
{
	uint8_t bytes[MAX_INSTRUCTION_SIZE];
	struct cw_code_bytes code = fetch(space, address, bytes);

	return cw_decode(space->dump->arch, &code, ret);
}

/* False unless the instructions from `at` on end just at `end`. */
static bool sweep(struct cw_space *space, uint64_t at, uint64_t end, bool with_transfer,
		  struct cw_block *ret)
{
	struct cw_insn insn;

	for (ret->count = 0; at < end && cw_instruction_at(space, at, &insn);) {
		ret->starts[ret->count++] = at;
		at += insn.size;
		if (insn.flow == CW_FLOW_NEXT ||
		    (insn.flow == CW_FLOW_JUMP && insn.condition != CW_ALWAYS))
			continue;
		if (insn.delay != CW_DELAY_NONE && at < end) {
			ret->starts[ret->count++] = at;
			at += insn.size;
		}
		if (!with_transfer || at != end)
			ret->count = 0;
	}
	return at == end;
}

/* Where instructions vary in size, a decoding that ends at the right place has fallen in step. */
static struct cw_block find_block(struct cw_space *space, uint64_t end, bool with_transfer)
{
	unsigned step = space->dump->arch->code_alignment;
	struct cw_block block;

	for (unsigned size = CW_MAX_BLOCK; step && size && size <= end; size -= step) {
		if (sweep(space, end - size, end, with_transfer, &block))
			return block;
	}
	return (struct cw_block){ 0 };
}

struct cw_block cw_block_before(struct cw_space *space, uint64_t address)
{
	return find_block(space, address, false);
}

struct cw_block cw_block_of_transfer(struct cw_space *space, uint64_t end)
{
	return find_block(space, end, true);
}

/* NULL unless there is just one, from a register as the instruction found it. */
static const struct cw_op *only_access(const struct cw_insn *insn)
{
	const struct cw_op *access = NULL;

	for (const struct cw_op *op = insn->ops; op < insn->ops + insn->op_count; op++) {
		bool is_access = op->kind == CW_OP_LOAD || op->kind == CW_OP_STORE;

		if (is_access && access)
			return NULL;
		if (is_access)
			access = op;
		else if (!access && op->kind != CW_OP_COMPARE && op->reg < CW_MAX_REGS)
			return NULL;
	}
	return access;
}

/* With no formatter: the one access that the instruction makes, as the decoder understands it. */
static const char *describe_access(struct cw_space *space, uint64_t address, struct cw_arena *arena)
{
	const struct cw_arch *arch = space->dump->arch;
	struct cw_insn insn;

	if (!cw_instruction_at(space, address, &insn) ||
	    (insn.delay != CW_DELAY_NONE && !cw_instruction_at(space, address + insn.size, &insn)))
		return NULL;

	const struct cw_op *op = only_access(&insn);
	if (!op || !op->size || op->base >= arch->register_count || op->index != CW_NO_REG)
		return NULL;
	uint64_t distance = op->constant < 0 ? -(uint64_t)op->constant : (uint64_t)op->constant;
	return cw_arena_printf(arena, "%u-byte %s [%s%c0x%" PRIx64 "]", op->size,
			       op->kind == CW_OP_LOAD ? "load from" : "store to",
			       arch->registers[op->base].name, op->constant < 0 ? '-' : '+',
			       distance);
}

const char *cw_instruction_text(struct cw_space *space, uint64_t address, struct cw_arena *arena)
{
	const struct cw_arch *arch = space->dump->arch;
	uint8_t bytes[MAX_INSTRUCTION_SIZE];
	struct cw_code_bytes code = fetch(space, address, bytes);
	char text[128];

	if (!arch->format)
		return describe_access(space, address, arena);
	if (!arch->format(&code, text, sizeof(text)))
		return NULL;
	return cw_arena_strdup(arena, text);
}
