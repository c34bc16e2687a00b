/* From a variable's location description to its bytes. */
#include "runtimes/go/printers.h"
#include "values/dwarf_expression.h"

#include "base/cursor.h"

static enum cw_presence copy_block(const Dwarf_Block *block, uint8_t *ret, size_t size)
{
	memcpy(ret, block->data, CW_MIN(size, block->length));
	return CW_PRESENT;
}

/* Fills `bytes` from a description without pieces; for one in memory, only gives the address. */
static enum cw_presence locate_simple(struct cw_expression *run, const Dwarf_Op *ops, size_t count,
				      uint8_t *bytes, size_t size, struct cw_object *place)
{
	Dwarf_Block block;
	uint64_t value;

	place->in_memory = false;
	count -= count && ops[count - 1].atom == DW_OP_GNU_uninit;
	if (!count)
		return CW_OPTIMIZED_OUT;
	if (count == 1 && ops->atom <= DW_OP_regx && cw_op_register(ops, &value))
		return cw_read_register(run->frame, value, bytes, size);
	if (ops->atom == DW_OP_implicit_pointer || ops->atom == DW_OP_GNU_implicit_pointer) {
		if (ops->number2 || dwarf_getlocation_die(run->attribute, ops, &place->pointee))
			place->pointee.addr = NULL;
		return CW_SYNTHETIC;
	}
	if (ops->atom == DW_OP_implicit_value)
		return dwarf_getlocation_implicit_value(run->attribute, ops, &block)
			       ? CW_UNAVAILABLE
			       : copy_block(&block, bytes, size);

	bool is_value = ops[count - 1].atom == DW_OP_stack_value;
	enum cw_presence presence = cw_expression_run(run, ops, count - is_value, &value);
	if (presence != CW_PRESENT)
		return presence;
	if (is_value && size > run->stack.word)
		return CW_UNAVAILABLE;
	if (is_value)
		cw_store(bytes, size, run->space->dump->big_endian, value);
	place->in_memory = !is_value;
	place->address = cw_arch_address(run->space->dump->arch, value);
	return CW_PRESENT;
}

/* Pieces that are not whole bytes are left unavailable, with the bytes that they touch. */
static void assemble(struct cw_expression *run, const Dwarf_Op *ops, size_t count,
		     const bool skipped[CW_MAX_ASSEMBLED], struct cw_object *ret)
{
	uint64_t at = 0; /* in bits */

	for (size_t first = 0, i = 0; i < count && at < (uint64_t)CW_MAX_ASSEMBLED * 8; i++) {
		if (ops[i].atom != DW_OP_piece && ops[i].atom != DW_OP_bit_piece)
			continue;
		while (at / 8 + 1 < CW_MAX_ASSEMBLED && skipped[at / 8])
			at += 8;

		uint64_t bits =
			CW_MIN(ops[i].number, UINT32_MAX) * (ops[i].atom == DW_OP_piece ? 8 : 1);
		size_t offset = at / 8,
		       size = CW_MIN((at + bits + 7) / 8, CW_MAX_ASSEMBLED) - offset;
		bool is_whole =
			!(at % 8) && !(bits % 8) && (ops[i].atom == DW_OP_piece || !ops[i].number2);
		enum cw_presence presence = i == first ? CW_OPTIMIZED_OUT : CW_UNAVAILABLE;

		if (is_whole)
			presence = locate_simple(run, ops + first, i - first, ret->bytes + offset,
						 size, ret);
		if (ret->in_memory)
			presence = cw_object_read(run->space, ret, 0, ret->bytes + offset, size);
		ret->in_memory = false;
		ret->pointee.addr = NULL;
		memset(ret->presence + offset, presence, size);
		at += bits;
		first = i + 1;
	}
}

static enum cw_presence locate_constant(Dwarf_Attribute *attribute, bool big_endian, uint8_t *ret,
					size_t size)
{
	const char *string = dwarf_formstring(attribute);
	Dwarf_Block block;
	Dwarf_Sword signed_value = 0;
	Dwarf_Word value;

	if (string) {
		strncpy((char *)ret, string, size);
		return CW_PRESENT;
	}
	if (!dwarf_formblock(attribute, &block))
		return copy_block(&block, ret, size);
	if (dwarf_formudata(attribute, &value))
		return CW_UNAVAILABLE;
	if (attribute->form == DW_FORM_sdata || attribute->form == DW_FORM_implicit_const)
		dwarf_formsdata(attribute, &signed_value);
	memset(ret, signed_value < 0 ? 0xff : 0, size);
	cw_store(big_endian && size > 8 ? ret + size - 8 : ret, CW_MIN(size, 8), big_endian, value);
	return CW_PRESENT;
}

static void mark(struct cw_object *object, enum cw_presence presence, size_t size)
{
	memset(object->presence, presence, presence == CW_PRESENT ? size : CW_MAX_ASSEMBLED);
}

/*
 * GCC keeps a variable in a scratch register across a call whose callee it has seen to spare that.
 * Otherwise it ends the location's range within the call, which other compilers do not promise.
 */
static bool outlives_call(const struct cw_activation *frame, Dwarf_Attribute *location,
			  const Dwarf_Op *ops)
{
	Dwarf_Attribute attribute;
	Dwarf_Block single;
	Dwarf_Op *after;
	Dwarf_Die unit;
	size_t count;

	if (frame->tail_call || !dwarf_formblock(location, &single) ||
	    dwarf_getlocation_addr(location, frame->scopes->address + 1, &after, &count, 1) != 1 ||
	    after != ops || !dwarf_cu_die(location->cu, &unit, NULL, NULL, NULL, NULL, NULL, NULL))
		return false;
	const char *producer = dwarf_formstring(dwarf_attr(&unit, DW_AT_producer, &attribute));
	return producer && !strncmp(producer, "GNU ", 4);
}

/*
 * Go's compiler may leave out the pieces for padding, and those for members that it never tracked.
 * The first can be made up for. After the second, no piece's place is known.
 */
static bool find_skipped_padding(Dwarf_Die *variable, const Dwarf_Op *ops, size_t count,
				 size_t size, bool ret[CW_MAX_ASSEMBLED])
{
	uint64_t total = 0;

	for (size_t i = 0; i < count; i++)
		total += ops[i].atom == DW_OP_piece ? ops[i].number : 0;
	return total == size || total + cw_mark_go_padding(variable, size, ret) == size;
}

static void locate_described(const struct cw_activation *frame, Dwarf_Die *variable,
			     Dwarf_Attribute *location, size_t size, struct cw_object *ret)
{
	struct cw_expression run;
	Dwarf_Op *ops;
	size_t count;
	struct cw_activation own = *frame;
	bool skipped[CW_MAX_ASSEMBLED] = { false };
	enum cw_presence presence = cw_expression_start(&run, &own, location, &ops, &count);

	if (presence == CW_PRESENT && outlives_call(frame, location, ops))
		cw_assume_scratch_kept(&own);
	if (presence == CW_PRESENT && frame->go && ops[count - 1].atom == DW_OP_piece &&
	    !find_skipped_padding(variable, ops, count, size, skipped))
		presence = CW_OPTIMIZED_OUT;
	if (presence != CW_PRESENT)
		mark(ret, presence, size);
	else if (ops[count - 1].atom == DW_OP_piece || ops[count - 1].atom == DW_OP_bit_piece)
		assemble(&run, ops, count, skipped, ret);
	else
		mark(ret, locate_simple(&run, ops, count, ret->bytes, size, ret), size);
}

void cw_locate(const struct cw_activation *frame, Dwarf_Die *variable, size_t size,
	       struct cw_object *ret)
{
	bool big_endian = frame->locals->analysis->dump->big_endian;
	Dwarf_Attribute attribute;

	*ret = (struct cw_object){ 0 };
	size = CW_MIN(size, CW_MAX_ASSEMBLED);
	if (dwarf_attr_integrate(variable, DW_AT_location, &attribute))
		locate_described(frame, variable, &attribute, size, ret);
	else if (dwarf_attr_integrate(variable, DW_AT_const_value, &attribute))
		mark(ret, locate_constant(&attribute, big_endian, ret->bytes, size), size);
}

enum cw_presence cw_object_read(struct cw_space *space, const struct cw_object *object,
				uint64_t offset, uint8_t *ret, size_t size)
{
	if (object->in_memory)
		return cw_space_read(space, object->address + offset, ret, size) == size
			       ? CW_PRESENT
			       : CW_UNAVAILABLE;
	if (offset > CW_MAX_ASSEMBLED || size > CW_MAX_ASSEMBLED - offset)
		return CW_UNAVAILABLE;
	for (size_t i = 0; i < size; i++) {
		if (object->presence[offset + i] != CW_PRESENT)
			return object->presence[offset + i];
	}
	memcpy(ret, object->bytes + offset, size);
	return CW_PRESENT;
}
