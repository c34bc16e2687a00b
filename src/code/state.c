#include "code/state.h"

#include "base/cursor.h"
#include "code/imports.h"

enum {
	MAX_STRIDE = 4 /* as a shift */
};

struct cw_value cw_opaque(struct cw_code_context *code)
{
	return (struct cw_value){ .atom = CW_ATOM_OPAQUE + code->atoms.opaque_count++ };
}

static struct cw_value new_atom(struct cw_code_context *code, struct cw_atom atom, int64_t offset)
{
	struct cw_atoms *atoms = &code->atoms;

	if (!cw_vector_push(&atoms->list, atom))
		return cw_opaque(code);
	return (struct cw_value){ offset, (uint32_t)(CW_ATOM_LISTED + atoms->list.count - 1) };
}

const struct cw_atom *cw_atom_of(const struct cw_code_context *code, struct cw_value value)
{
	const struct cw_atoms *atoms = &code->atoms;

	return value.atom - CW_ATOM_LISTED < atoms->list.count
		       ? &atoms->list.items[value.atom - CW_ATOM_LISTED]
		       : NULL;
}

static const struct cw_atom *atom_of_kind(const struct cw_code_context *code, struct cw_value value,
					  enum cw_atom_kind kind)
{
	const struct cw_atom *atom = cw_atom_of(code, value);

	return atom && atom->kind == kind ? atom : NULL;
}

bool cw_loaded_from(const struct cw_code_context *code, struct cw_value value, struct cw_value *ret)
{
	const struct cw_atom *atom = atom_of_kind(code, value, CW_ATOM_LOADED);

	if (atom)
		*ret = atom->address;
	return atom != NULL;
}

bool cw_slot_of(struct cw_code_context *code, uint64_t address, struct cw_value value,
		uint64_t *ret)
{
	const struct cw_arch *arch = code->arch;
	struct cw_value from;

	if (value.offset || !cw_loaded_from(code, value, &from))
		return false;
	if (from.atom == CW_ATOM_ZERO) {
		*ret = cw_arch_address(arch, (uint64_t)from.offset);
		return true;
	}
	if (!arch->got_register || cw_value_register(from) != arch->got_register)
		return false;

	/* The register has other uses too, so only a slot that the loader fills counts. */
	struct cw_import import;
	*ret = cw_arch_address(arch, cw_got_pointer(code, address) + (uint64_t)from.offset);
	return cw_import_at(code, *ret, &import) && import.name;
}

bool cw_stack_depth(const struct cw_arch *arch, struct cw_value base, struct cw_value value,
		    int64_t *ret)
{
	*ret = arch->stack_grows_up ? cw_value_minus(value, base) : cw_value_minus(base, value);
	return base.atom == value.atom;
}

void cw_state_init(struct cw_state *state)
{
	for (unsigned reg = 0; reg < CW_OP_REGS; reg++)
		state->regs[reg] = cw_initial(reg);
	state->compared = state->compared_with = CW_NO_REG;
	state->comparand = cw_constant(0);
	state->slot_count = 0;
}

size_t cw_state_size(const struct cw_state *state)
{
	return offsetof(struct cw_state, slots) + state->slot_count * sizeof(struct cw_slot);
}

static struct cw_value value_in(const struct cw_state *state, unsigned reg)
{
	return reg < CW_OP_REGS ? state->regs[reg] : cw_constant(0);
}

static struct cw_value wrapped(const struct cw_arch *arch, struct cw_value value)
{
	if (arch->word == 4)
		value.offset = (int32_t)value.offset;
	return value;
}

/* A value << `shift`, keeping track of what jump tables are made of. */
static struct cw_value shifted(struct cw_code_context *code, struct cw_value value, unsigned shift)
{
	const struct cw_atom *entry = atom_of_kind(code, value, CW_ATOM_ENTRY);
	const struct cw_atom *scaled = atom_of_kind(code, value, CW_ATOM_SCALED);
	int64_t offset = (int64_t)((uint64_t)value.offset << shift % 64);

	if (!shift || value.atom == CW_ATOM_ZERO)
		return (struct cw_value){ offset, value.atom };
	if (entry && shift <= 2) {
		struct cw_atom wider = *entry;
		wider.shift += shift;
		return new_atom(code, wider, offset);
	}
	/* A shift far left is the first half of widening an index, as RISC-V does it. */
	if ((shift > MAX_STRIDE && shift < 32) || scaled)
		return cw_opaque(code);
	return new_atom(code, (struct cw_atom){ .kind = CW_ATOM_SCALED, .stride = (uint8_t)shift },
			0);
}

/* The address of a jump table may come from the global offset table. */
static struct cw_value table_base(struct cw_code_context *code, struct cw_value value)
{
	struct cw_value slot;
	struct cw_import import;

	if (cw_loaded_from(code, value, &slot) && slot.atom == CW_ATOM_ZERO &&
	    cw_import_at(code, cw_arch_address(code->arch, (uint64_t)slot.offset), &import) &&
	    import.target)
		return cw_constant(import.target + (uint64_t)value.offset);
	return value;
}

static struct cw_value added(struct cw_code_context *code, struct cw_value a, struct cw_value b)
{
	if (a.atom != CW_ATOM_ZERO && b.atom != CW_ATOM_ZERO) {
		a = table_base(code, a);
		b = table_base(code, b);
	}
	if (a.atom == CW_ATOM_ZERO)
		return cw_value_plus(b, a.offset);
	if (b.atom == CW_ATOM_ZERO)
		return cw_value_plus(a, b.offset);

	/* Still part of a jump table, though one that cannot be read. */
	for (int kind = CW_ATOM_ENTRY; kind >= CW_ATOM_SCALED; kind--) {
		const struct cw_atom *atom = atom_of_kind(code, a, kind);
		if (!atom)
			atom = atom_of_kind(code, b, kind);
		if (atom)
			return new_atom(
				code,
				(struct cw_atom){ .kind = (uint8_t)kind,
						  .size = kind == CW_ATOM_ENTRY ? 0 : atom->size,
						  .is_lost = true },
				0);
	}
	return cw_opaque(code);
}

static struct cw_value sum_of(struct cw_code_context *code, const struct cw_state *state,
			      const struct cw_op *op)
{
	struct cw_value sum = cw_value_plus(value_in(state, op->base), op->constant);

	if (op->index != CW_NO_REG)
		sum = added(code, sum, shifted(code, value_in(state, op->index), op->shift));
	return wrapped(code->arch, sum);
}

const struct cw_slot *cw_state_slot(const struct cw_state *state, struct cw_value address)
{
	for (size_t i = state->slot_count; i-- > 0;)
		if (cw_value_equal(state->slots[i].address, address))
			return &state->slots[i];
	return NULL;
}

/* Literal pools lie among the code, and never change. */
static bool read_literal(struct cw_code_context *code, struct cw_value address,
			 const struct cw_op *op, struct cw_value *ret)
{
	uint64_t at = cw_arch_address(code->arch, (uint64_t)address.offset), number;

	if (code->arch->call_push || op->size > 8 || !cw_space_is_code(code->space, at))
		return false;

	const struct cw_mapping *mapping = cw_dump_mapping_at(code->space->dump, at);
	if ((mapping && (mapping->access & CW_WRITE)) ||
	    !cw_space_read_number(code->space, at, op->size, &number))
		return false;
	*ret = cw_constant(op->is_signed ? (uint64_t)cw_sign_extend(number, op->size * 8u)
					 : number);
	return true;
}

/* An index that is a constant on this path may be another on the next: the table is what counts. */
static struct cw_value load_address(struct cw_code_context *code, const struct cw_state *state,
				    const struct cw_op *op)
{
	struct cw_value base = cw_value_plus(value_in(state, op->base), op->constant);

	if (op->index == CW_NO_REG || base.atom != CW_ATOM_ZERO || (!op->shift && op->size != 1))
		return sum_of(code, state, op);
	return added(code, base, shifted(code, cw_opaque(code), op->shift));
}

static struct cw_value load(struct cw_code_context *code, const struct cw_state *state,
			    const struct cw_op *op)
{
	const struct cw_arch *arch = code->arch;
	struct cw_value address = load_address(code, state, op), value;
	const struct cw_atom *scaled = atom_of_kind(code, address, CW_ATOM_SCALED);
	struct cw_atom entry = { .kind = CW_ATOM_ENTRY,
				 .size = op->size,
				 .is_signed = op->is_signed };

	if (!op->size)
		return cw_opaque(code);
	if (scaled) {
		entry.stride = scaled->stride;
		entry.is_lost = scaled->is_lost;
		entry.address = cw_constant((uint64_t)address.offset);
		return new_atom(code, entry, 0);
	}
	if (address.atom == CW_ATOM_ZERO && read_literal(code, address, op, &value))
		return value;
	if (op->index != CW_NO_REG && op->size == 1) {
		entry.address = cw_value_plus(value_in(state, op->base), op->constant);
		entry.is_lost = entry.address.atom != CW_ATOM_ZERO;
		return new_atom(code, entry, 0);
	}
	if (op->size != arch->word && op->size != arch->reg_size)
		return cw_opaque(code);

	const struct cw_slot *slot = cw_state_slot(state, address);
	if (slot)
		return slot->value;
	return new_atom(
		code,
		(struct cw_atom){ .kind = CW_ATOM_LOADED, .size = op->size, .address = address },
		0);
}

static bool is_on_stack(const struct cw_arch *arch, const struct cw_state *state,
			struct cw_value address)
{
	return address.atom == state->regs[arch->sp].atom ||
	       address.atom == cw_initial(arch->sp).atom ||
	       (arch->fp != CW_NO_REG && address.atom == cw_initial(arch->fp).atom) ||
	       (arch->mode_fp && address.atom == cw_initial(arch->mode_fp).atom);
}

/* Saved registers are what matters, so they are the last to make room. */
static struct cw_slot *free_slot(struct cw_state *state)
{
	if (state->slot_count < CW_MAX_SLOTS)
		return &state->slots[state->slot_count++];
	for (size_t i = CW_MAX_SLOTS; i-- > 0;)
		if (cw_value_register(state->slots[i].value) == CW_NO_REG)
			return &state->slots[i];
	return &state->slots[CW_MAX_SLOTS - 1];
}

static void store(struct cw_code_context *code, struct cw_state *state, const struct cw_op *op)
{
	const struct cw_arch *arch = code->arch;

	if (op->index != CW_NO_REG && value_in(state, op->index).atom != CW_ATOM_ZERO)
		return;

	struct cw_value address = sum_of(code, state, op);
	if (!is_on_stack(arch, state, address))
		return;

	struct cw_slot *slot = (struct cw_slot *)cw_state_slot(state, address);
	bool is_whole =
		op->reg != CW_NO_REG && (op->size == arch->word || op->size == arch->reg_size);
	if (!slot && is_whole)
		slot = free_slot(state);
	if (slot)
		*slot = (struct cw_slot){ address,
					  is_whole ? state->regs[op->reg] : cw_opaque(code) };
}

static struct cw_value difference(struct cw_code_context *code, const struct cw_state *state,
				  const struct cw_op *op)
{
	struct cw_value left = cw_value_plus(value_in(state, op->base), op->constant);
	struct cw_value right = shifted(code, value_in(state, op->index), op->shift);

	if (right.atom != CW_ATOM_ZERO && right.atom != left.atom)
		return cw_opaque(code);
	return (struct cw_value){ cw_value_minus(left, right),
				  right.atom == CW_ATOM_ZERO ? left.atom : CW_ATOM_ZERO };
}

static struct cw_value masked(struct cw_code_context *code, const struct cw_state *state,
			      const struct cw_op *op)
{
	struct cw_value value = value_in(state, op->base);
	bool sets_nothing = !((uint64_t)op->constant & ~code->arch->mode_bits);

	if (value.atom == CW_ATOM_ZERO)
		value.offset = op->kind == CW_OP_AND ? value.offset & op->constant
						     : value.offset | op->constant;
	else if (op->kind == CW_OP_OR ? !sets_nothing : !atom_of_kind(code, value, CW_ATOM_ENTRY))
		return cw_opaque(code);
	return value;
}

/* Widening an index or an entry does not change what it is to a jump table. */
static struct cw_value narrowed(struct cw_code_context *code, const struct cw_state *state,
				const struct cw_op *op)
{
	struct cw_value value = value_in(state, op->base);
	const struct cw_atom *entry = atom_of_kind(code, value, CW_ATOM_ENTRY);
	const struct cw_atom *scaled = atom_of_kind(code, value, CW_ATOM_SCALED);

	if (value.atom == CW_ATOM_ZERO && op->kind == CW_OP_SHIFT_RIGHT)
		return cw_constant((uint64_t)value.offset >> (op->constant & 63));
	if (value.atom == CW_ATOM_ZERO)
		return cw_constant((uint64_t)cw_sign_extend((uint64_t)value.offset, op->size * 8u));
	if (op->kind == CW_OP_SHIFT_RIGHT && scaled && scaled->stride >= 32 &&
	    scaled->stride >= op->constant)
		return shifted(code, cw_opaque(code), scaled->stride - (unsigned)op->constant);
	if (op->kind == CW_OP_SHIFT_RIGHT || !entry)
		return cw_opaque(code);

	struct cw_atom extended = *entry;
	extended.is_signed |= op->size == entry->size;
	return new_atom(code, extended, value.offset);
}

static void compare(struct cw_code_context *code, struct cw_state *state, const struct cw_op *op)
{
	state->compared = op->reg;
	state->compared_with = op->index == CW_NO_REG && !op->constant ? op->base : CW_NO_REG;
	if (op->reg == CW_NO_REG)
		return;
	state->comparand = sum_of(code, state, op);

	/*
	 * Both ways of a branch are followed, and for all the paths that come later too. So what is
	 * compared must not stay a constant, which would pick one case of a switch, or none at all.
	 */
	struct cw_value value = value_in(state, op->reg);
	for (unsigned reg = 0; value.atom == CW_ATOM_ZERO && reg < CW_OP_REGS; reg++)
		if (reg != state->compared_with && cw_value_equal(state->regs[reg], value))
			state->regs[reg] = cw_opaque(code);
}

void cw_state_compare(struct cw_code_context *code, struct cw_state *state,
		      const struct cw_insn *insn)
{
	for (const struct cw_op *op = insn->ops; op < insn->ops + insn->op_count; op++)
		if (op->kind == CW_OP_COMPARE)
			compare(code, state, op);
}

static void assign(const struct cw_arch *arch, struct cw_state *state, unsigned reg,
		   struct cw_value value)
{
	if (reg < CW_OP_REGS)
		state->regs[reg] = wrapped(arch, value);
	if (reg == arch->sp)
		state->compared = CW_NO_REG;
}

void cw_state_clobber(struct cw_code_context *code, struct cw_state *state, uint64_t regs)
{
	for (regs &= CW_BITS(0, CW_OP_REGS - 1); regs; regs &= regs - 1)
		state->regs[__builtin_ctzll(regs)] = cw_opaque(code);
}

void cw_state_run(struct cw_code_context *code, struct cw_state *state, const struct cw_insn *insn)
{
	const struct cw_arch *arch = code->arch;

	cw_state_clobber(code, state, CW_BIT(CW_TEMP) | CW_BIT(CW_TEMP2));
	for (const struct cw_op *op = insn->ops; op < insn->ops + insn->op_count; op++) {
		switch (op->kind) {
		case CW_OP_SET:
			assign(arch, state, op->reg, sum_of(code, state, op));
			break;
		case CW_OP_SUBTRACT:
			assign(arch, state, op->reg, difference(code, state, op));
			break;
		case CW_OP_AND:
		case CW_OP_OR:
			assign(arch, state, op->reg, masked(code, state, op));
			break;
		case CW_OP_SHIFT_RIGHT:
		case CW_OP_EXTEND:
			assign(arch, state, op->reg, narrowed(code, state, op));
			break;
		case CW_OP_LOAD:
			assign(arch, state, op->reg, load(code, state, op));
			break;
		case CW_OP_STORE:
			store(code, state, op);
			break;
		default:
			compare(code, state, op);
		}
	}
	cw_state_clobber(code, state, insn->clobbers);
}
