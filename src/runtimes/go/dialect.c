#include "runtimes/go/dialect.h"

#include "runtimes/go/layout.h"
#include "runtimes/go/table.h"

#include <string.h>

enum {
	AT_GO_KIND = 0x2900,
	AT_GO_RUNTIME_TYPE = 0x2904,
	KIND_MASK = 31,
	TYPE_SAMPLES = 16,
};

static bool owns(struct cw_symbols *symbols, struct cw_module *module,
		 const struct cw_stack_frame *frame, uint64_t *entry_sp)
{
	struct cw_go_table *table = cw_go_table_of(symbols, module);
	const struct cw_go_frame *go =
		table ? cw_go_table_frame(table, cw_lookup_address(frame)) : NULL;

	*entry_sp = go && !go->writes_sp ? frame->sp + go->size : 0;
	return go != NULL;
}

/* A variable that has escaped to the heap has "&" before its name. */
static const char *indirect_name(Dwarf_Die *variable)
{
	const char *name = dwarf_diename(variable);

	return *name == '&' && cw_dw_language(variable, NULL) == DW_LANG_Go ? name + 1 : NULL;
}

static void unmark_members(struct cw_type type, uint64_t start, int *budget, bool *padding)
{
	if (--*budget < 0 || start >= CW_MAX_ASSEMBLED)
		return;
	/* Only an array of one element is split into pieces. */
	if (cw_type_kind(type) == CW_TYPE_ARRAY && cw_type_size(type))
		unmark_members(cw_type_target(type), start, budget, padding);
	else if (cw_type_kind(type) != CW_TYPE_STRUCT)
		memset(padding + start, false,
		       CW_MIN(cw_type_size(type), CW_MAX_ASSEMBLED - start));
	else
		CW_EACH_MEMBER(member, type)
	unmark_members(member.type, start + member.offset, budget, padding);
}

static void mark_padding(struct cw_type type, size_t size, bool *ret)
{
	memset(ret, true, size);
	unmark_members(type, 0, &(int){ CW_MAX_ASSEMBLED }, ret);
}

const struct cw_dialect cw_go_dialect = {
	.owns = owns,
	.indirect_name = indirect_name,
	.mark_padding = mark_padding,
	.internal_initials = ".#",
	.lists_by_address = true,
	.scope_follows_declaration = true,
	.saves_no_registers = true,
	.cfa_is_from_entry_sp = true, /* a caller may be on another stack */
	.writes_results_to_caller = true,
};

bool cw_go_kind(struct cw_type type, uint64_t *ret)
{
	return cw_dw_number(&type.plain, AT_GO_KIND, ret);
}

/* Whether the runtime's descriptor at that address has the type's size and kind. */
static bool describes(struct cw_space *space, uint64_t descriptor, Dwarf_Die *die)
{
	uint8_t word = space->dump->word;
	uint64_t size, kind, wanted_kind;
	struct cw_type type = cw_type_from_die(die, NULL);

	if (!cw_space_read_number(space, descriptor, word, &size) ||
	    !cw_space_read_number(space, descriptor + (uint64_t)2 * word + 7, 1, &kind) ||
	    cw_type_kind(type) == CW_TYPE_VOID)
		return false;
	/* Pointer types may have no kind, and functions and maps have no size of their own. */
	if (cw_dw_number(die, AT_GO_KIND, &wanted_kind) && wanted_kind &&
	    wanted_kind != (kind & KIND_MASK))
		return false;
	return size == cw_type_size(type) || (size == word && !cw_type_size(type));
}

static uint64_t descriptor_offset(Dwarf_Die *type)
{
	Dwarf_Attribute attribute;
	Dwarf_Addr offset;

	return dwarf_formaddr(dwarf_attr(type, AT_GO_RUNTIME_TYPE, &attribute), &offset) ? 0
											 : offset;
}

static bool is_descriptor_base(struct cw_space *space, Dwarf_Die *unit, uint64_t base)
{
	size_t count = 0;

	CW_EACH_CHILD (type, unit) {
		if (dwarf_tag(type) != DW_TAG_structure_type || !descriptor_offset(type))
			continue;
		if (!describes(space, base + descriptor_offset(type), type))
			return false;
		if (++count == TYPE_SAMPLES)
			return true;
	}
	return false;
}

/* DWARF gives descriptors as offsets from `types`, which is one of the module's words. */
static bool find_descriptor_base(const struct cw_activation *frame, Dwarf_Die *unit, uint64_t *ret)
{
	struct cw_module *module = frame->scopes->module;
	const struct cw_go_table *table = cw_go_table_of(frame->context->symbols, module);

	for (size_t field = 0; table && field < CW_GO_MODULE_WORDS; field++) {
		*ret = cw_go_table_module_word(table, field) + module->bias;
		if (is_descriptor_base(frame->context->space, unit, *ret))
			return true;
	}
	return false;
}

/* All of a module's types are in one unit. */
const struct cw_go_type *cw_go_dynamic_type(struct cw_typed_value interface, uint64_t descriptor)
{
	struct cw_value_context *context = interface.context;
	struct cw_go_type *known = cw_map_get(&context->dynamic_types, descriptor);
	Dwarf_Die unit;
	uint64_t base;

	if (known || !dwarf_diecu(&interface.type.plain, &unit, NULL, NULL) ||
	    !find_descriptor_base(interface.frame, &unit, &base))
		return known;
	CW_EACH_CHILD (type, &unit) {
		if (descriptor_offset(type) != descriptor - base || !dwarf_diename(type) ||
		    !describes(context->space, descriptor, type))
			continue;

		struct cw_go_type found = { dwarf_diename(type), cw_type_from_die(type, unit.cu) };
		known = cw_arena_copy(&context->scratch, &found, 1, sizeof(found));
		return known && cw_map_put(&context->dynamic_types, descriptor, known) ? known
										       : NULL;
	}
	return NULL;
}
