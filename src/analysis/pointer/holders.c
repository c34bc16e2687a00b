#include "analysis/pointer/holders.h"

#include "analysis/pointer/mentions.h"
#include "analysis/pointer/unit_search.h"
#include "base/cursor.h"
#include "base/text.h"
#include "values/dialect.h"

enum {
	MAX_VARIABLES = 512,
	OPERATIONS_PER_VARIABLE = 1024,
};

/* Among a scope's variables that hold the same pointer, the code most likely uses the latest. */
static void add_scope(struct cw_holders *holders, Dwarf_Die scope,
		      const struct cw_source_frame *source)
{
	size_t first = holders->variables.count;

	CW_EACH_CHILD (child, &scope) {
		int tag = dwarf_tag(child);
		const char *name = tag == DW_TAG_variable || tag == DW_TAG_formal_parameter
					   ? dwarf_diename(child)
					   : NULL;

		if (name && !cw_starts_with(name, "__") &&
		    dwarf_hasattr_integrate(child, DW_AT_location) &&
		    holders->variables.count < MAX_VARIABLES)
			cw_vector_push(&holders->variables,
				       (struct cw_scoped_variable){ *child, scope, name,
								    source->function, source });
	}
	for (size_t end = holders->variables.count; first + 1 < end; first++) {
		struct cw_scoped_variable *items = holders->variables.items, swapped = items[first];

		items[first] = items[--end];
		items[end] = swapped;
	}
}

static bool activate(struct cw_calls *calls, const struct cw_call *call, struct cw_activation *ret)
{
	static const struct cw_dialect plain = { 0 };
	const struct cw_scopes *scopes = cw_own_scopes_at(calls, call->code.stop->address);
	size_t physical = calls->evidence->origin + call->depth;

	if (!scopes->count)
		return false;
	if (!call->has_left)
		return cw_activate(&calls->values, physical, 0, ret);
	*ret = (struct cw_activation){ .context = &calls->values,
				       .scopes = scopes,
				       .dialect = &plain,
				       .physical = physical + 1,
				       .tail_call = 1,
				       .pc = call->code.stop->address,
				       .regs = call->code.regs };
	return physical + 1 < calls->values.stack->frames.count;
}

bool cw_list_holders(struct cw_calls *calls, const struct cw_call *call, struct cw_holders *ret)
{
	*ret = (struct cw_holders){ 0 };
	if (!activate(calls, call, &ret->frame))
		return false;

	const struct cw_scopes *scopes = ret->frame.scopes;
	struct cw_source_frames sources =
		cw_symbols_lookup(calls->evidence->symbols, scopes->address + scopes->module->bias);
	Dwarf_Die function = scopes->items[0];
	size_t inline_depth = 0;

	/* Folded functions share their code, but not their variables' names. */
	if (!cw_dialect_of_c(&function, function.cu) || !sources.count ||
	    sources.items[sources.count - 1].is_ambiguous)
		return false;
	for (size_t i = scopes->count; i-- > 0 && inline_depth < sources.count;) {
		const struct cw_source_frame *source = &sources.items[inline_depth];
		Dwarf_Die scope = scopes->items[i];

		if (!cw_is_system_header(source->file)) {
			ret->function = ret->function ?: source->function;
			add_scope(ret, scope, source);
		}
		inline_depth += dwarf_tag(&scope) == DW_TAG_inlined_subroutine;
	}
	return ret->function != NULL;
}

void cw_holders_deinit(struct cw_holders *holders)
{
	cw_vector_deinit(&holders->variables);
}

void cw_read_holders_lines(struct cw_holders *holders)
{
	CW_SCOPED_ARENA(scratch);
	const struct cw_source_frame *source = NULL;
	struct cw_bytes line = { 0 };

	CW_EACH (variable, holders->variables) {
		if (variable->source != source) {
			source = variable->source;
			cw_arena_deinit(&scratch);
			line = cw_line_of(source, &scratch);
		}
		variable->is_off_line = line.size && strcmp(variable->name, "this") != 0 &&
					!cw_mentions(line, variable->name);
	}
}

/* Finds the register among a location's pieces. */
static bool find_piece(const struct cw_arch *arch, const Dwarf_Op *ops, size_t count, unsigned reg,
		       uint64_t *ret_offset)
{
	uint64_t number;

	*ret_offset = 0;
	for (size_t i = 0; i < count && ops[i].atom != DW_OP_bit_piece; i++) {
		bool is_alone = (!i || ops[i - 1].atom == DW_OP_piece) &&
				(i + 1 == count || ops[i + 1].atom == DW_OP_piece);

		if (is_alone && ops[i].atom <= DW_OP_regx && cw_dw_op_register(&ops[i], &number) &&
		    cw_arch_dwarf_register(arch, number) == reg)
			return true;
		if (ops[i].atom == DW_OP_piece)
			*ret_offset += ops[i].number;
	}
	return false;
}

/* Returns how many operations describe the variable at `pc`. */
static size_t location_at(const struct cw_holders *holders, struct cw_scoped_variable *variable,
			  uint64_t pc, Dwarf_Op **ret)
{
	uint64_t linked = pc - holders->frame.scopes->module->bias;
	Dwarf_Attribute location;
	Dwarf_Block single;
	size_t count;

	if (!dwarf_attr_integrate(&variable->die, DW_AT_location, &location) ||
	    dwarf_getlocation_addr(&location, linked, ret, &count, 1) != 1)
		return 0;
	/* A location that is no list holds only within the variable's scope. */
	return dwarf_formblock(&location, &single) || dwarf_haspc(&variable->scope, linked) > 0
		       ? count
		       : 0;
}

static struct cw_typed_value value_of(struct cw_holders *holders, Dwarf_Die *variable,
				      struct cw_assembled *room)
{
	holders->frame.context->budget = OPERATIONS_PER_VARIABLE;
	return cw_variable_value(&holders->frame, variable, room);
}

static void read_word(struct cw_typed_value variable, struct cw_holder *holder)
{
	struct cw_space *space = variable.context->space;
	uint8_t bytes[8];

	variable.place.address += holder->offset;
	holder->type = variable.type;
	holder->has_value = !cw_is_void(variable) && cw_place_read(space, variable.place, bytes,
								   space->dump->word) == CW_PRESENT;
	if (holder->has_value)
		holder->value = cw_load(bytes, space->dump->word, space->dump->big_endian);
}

bool cw_next_register_holder(struct cw_holders *holders, unsigned reg, uint64_t pc,
			     size_t *position, struct cw_holder *ret)
{
	while (*position < holders->variables.count) {
		struct cw_scoped_variable *variable = &holders->variables.items[(*position)++];
		struct cw_assembled room;
		Dwarf_Op *ops = NULL;
		size_t count = location_at(holders, variable, pc, &ops);

		if (holders->keeps_to_line && variable->is_off_line)
			continue;
		*ret = (struct cw_holder){ variable->name, variable->function };
		if (find_piece(holders->frame.context->space->dump->arch, ops, count, reg,
			       &ret->offset)) {
			holders->has_used_register = true;
			read_word(value_of(holders, &variable->die, &room), ret);
			return true;
		}
	}
	return false;
}

bool cw_find_based_holder(struct cw_holders *holders, unsigned reg, int64_t offset, uint64_t pc,
			  struct cw_holder *ret)
{
	const struct cw_arch *arch = holders->frame.context->space->dump->arch;

	CW_EACH (variable, holders->variables) {
		struct cw_assembled room;
		Dwarf_Op *op;

		if (location_at(holders, variable, pc, &op) != 1 || op->atom < DW_OP_breg0 ||
		    op->atom > DW_OP_breg31 ||
		    cw_arch_dwarf_register(arch, op->atom - DW_OP_breg0) != reg ||
		    op->number != (uint64_t)offset)
			continue;
		*ret = (struct cw_holder){ variable->name, variable->function };
		read_word(value_of(holders, &variable->die, &room), ret);
		return ret->type.plain.addr != NULL;
	}
	return false;
}

static bool find_global(struct cw_holders *holders, uint64_t address, struct cw_holder *ret)
{
	struct cw_value_context *context = holders->frame.context;
	struct cw_global global;

	if (!cw_find_global_at(&holders->frame, address, &global))
		return false;
	*ret = (struct cw_holder){ global.name, .offset = address - global.address };
	read_word((struct cw_typed_value){ global.type, { .address = global.address }, context },
		  ret);
	return true;
}

bool cw_find_memory_holder(struct cw_holders *holders, uint64_t address, struct cw_holder *ret)
{
	CW_EACH (variable, holders->variables) {
		struct cw_assembled room;
		struct cw_typed_value value = value_of(holders, &variable->die, &room);

		if (cw_is_void(value) || value.place.assembled ||
		    address - value.place.address >= cw_type_size(value.type))
			continue;
		*ret = (struct cw_holder){ variable->name, variable->function,
					   .offset = address - value.place.address };
		read_word(value, ret);
		return true;
	}
	return find_global(holders, address, ret);
}

bool cw_find_inner_pointer(struct cw_holders *holders, const struct cw_holder *object,
			   uint64_t address, struct cw_holder *ret)
{
	CW_EACH (variable, holders->variables) {
		struct cw_assembled room;

		if (!object->function || variable->function == object->function)
			break;
		*ret = (struct cw_holder){ variable->name, variable->function };
		read_word(value_of(holders, &variable->die, &room), ret);

		enum cw_type_kind kind = cw_type_kind(ret->type);
		if (ret->has_value && (kind == CW_TYPE_POINTER || kind == CW_TYPE_REFERENCE) &&
		    address - ret->value < cw_type_size(cw_type_target(ret->type)))
			return true;
	}
	return false;
}
