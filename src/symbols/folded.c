#include "symbols/folded.h"

#include "base/text.h"
#include "symbols/demangle.h"

/* No mark tells an alias in C, but these are the customs. In C++ every inline function is weak. */
static bool looks_like_alias(const struct cw_symbol_entry *entry, const char *symbol)
{
	const unsigned alias_flags = CW_SYMBOL_WEAK | CW_SYMBOL_OLD_VERSION | CW_SYMBOL_RESOLVER;

	return !cw_is_mangled(symbol) &&
	       (symbol[0] == '_' || strchr(symbol, '@') || (entry->flags & alias_flags));
}

bool cw_are_folded(struct cw_module_symbols *own, const struct cw_symbol_entry *one,
		   const struct cw_symbol_entry *other)
{
	const struct cw_symbol_table *table = cw_module_table(own);
	const char *first = cw_symbol_name(table, one), *second = cw_symbol_name(table, other);

	return one->size == other->size && (one->flags & other->flags & CW_SYMBOL_CODE) &&
	       !looks_like_alias(one, first) && !looks_like_alias(other, second) &&
	       !cw_same_text(cw_module_function_name(own, first),
			     cw_module_function_name(own, second));
}

/* A frame, and what DWARF says of the call that made it. */
struct call {
	struct cw_module_symbols *own;
	uint64_t address, return_address; /* at run time */
	const struct cw_symbol_entry *entry;
	struct cw_unit caller;
	uint64_t target;    /* a handle in `caller` */
	const char *symbol; /* the target's; NULL if it is not known */
};

static const struct cw_symbol_entry *symbol_at(struct cw_module_symbols *own, uint64_t address)
{
	return cw_symbol_table_at(cw_module_table(own), address - own->module->bias, NULL);
}

/* Another function with the same code; NULL if there is none, or no `entry`. */
static const struct cw_symbol_entry *twin_of(struct cw_module_symbols *own,
					     const struct cw_symbol_entry *entry)
{
	const struct cw_symbol_table *table = cw_module_table(own);

	CW_EACH_ALIAS (alias, table, entry)
		if (alias != entry && cw_are_folded(own, entry, alias))
			return alias;
	return NULL;
}

static void find_target(struct call *call)
{
	struct cw_symbols *symbols = call->own->symbols;
	uint64_t address = call->return_address - 1;
	struct cw_module_symbols *caller =
		cw_module_symbols(symbols, cw_space_module_at(symbols->space, address));

	if (!caller || cw_module_is_go_code(caller, address))
		return;
	address -= caller->module->bias;
	call->caller = cw_module_unit_at(caller, address);

	const struct cw_call_site *site =
		call->caller.table ? cw_unit_call_before(call->caller.table, address + 1) : NULL;
	if (!site)
		return;
	call->target = site->target;
	call->symbol = cw_unit_name(&call->caller, site->target)->symbol;
}

static bool goes_straight_to_entry(const struct call *call)
{
	struct cw_space *space = call->own->symbols->space;
	const struct cw_arch *arch = space->dump->arch;
	uint8_t bytes[UINT8_MAX];
	struct cw_insn instruction;

	for (size_t size = 1; arch && size <= arch->max_call_size; size++) {
		uint64_t start = call->return_address - size;
		struct cw_code_bytes code = { start | call->entry->mode,
					      { bytes, size },
					      space->dump->big_endian };
		if (start % arch->code_alignment == 0 &&
		    cw_space_read(space, start, bytes, size) == size &&
		    cw_decode(arch, &code, &instruction) && instruction.size == size &&
		    instruction.flow == CW_FLOW_CALL && instruction.target_reg == CW_NO_REG &&
		    (instruction.target & ~arch->mode_bits) ==
			    call->entry->address + call->own->module->bias)
			return true;
	}
	return false;
}

/* Whether the frame's symbol is the target's in another form: a clone's, a wrapper's or mangled. */
static bool is_target_renamed(const struct call *call)
{
	const char *symbol = cw_symbol_name(cw_module_table(call->own), call->entry);

	if (cw_starts_with(symbol, "__wrap_") ||
	    (cw_starts_with(symbol, call->symbol) && symbol[strlen(call->symbol)] == '.'))
		return true;
	if (!cw_is_mangled(symbol) || cw_is_mangled(call->symbol))
		return false;

	struct cw_unit unit = cw_module_unit_at(call->own, call->entry->address);
	const struct cw_scope *kept = cw_unit_function_at(unit.table, call->entry->address);
	return !kept || cw_same_text(cw_unit_name(&unit, kept->name)->symbol, call->symbol);
}

/* Some linkers drop a folded function's symbol: the call names one function and enters another. */
static bool target_was_dropped(const struct call *call)
{
	const struct cw_symbol_table *table = cw_module_table(call->own);

	return call->symbol && call->caller.owner == call->own &&
	       !cw_symbol_alias_named(table, call->entry, call->symbol) &&
	       !is_target_renamed(call) && goes_straight_to_entry(call) &&
	       !cw_symbol_table_find(table, call->symbol);
}

/* A folded caller's DWARF may be about the call that its twin makes. */
static bool is_trusted(const struct call *call)
{
	struct cw_module_symbols *caller = call->caller.owner;

	return call->symbol && !twin_of(caller, symbol_at(caller, call->return_address - 1));
}

static void warn_of_twins(struct cw_module_symbols *own, const struct cw_symbol_entry *one,
			  const struct cw_symbol_entry *other)
{
	const struct cw_symbol_table *table = cw_module_table(own);

	cw_warn(&own->symbols->space->warnings,
		"%s has the same code for %s and %s, so that frame may be of either",
		own->module->name, cw_module_function_name(own, cw_symbol_name(table, one)),
		cw_module_function_name(own, cw_symbol_name(table, other)));
}

static const struct cw_place *unfold(struct call call)
{
	struct cw_module_symbols *own = call.own;

	call.entry = symbol_at(own, call.address);
	if (!call.entry)
		return NULL;
	find_target(&call);

	const struct cw_symbol_entry *twin = twin_of(own, call.entry);
	if (!twin && !target_was_dropped(&call))
		return NULL;
	if (!is_trusted(&call) ||
	    (twin && !cw_symbol_alias_named(cw_module_table(own), twin, call.symbol))) {
		if (twin)
			warn_of_twins(own, call.entry, twin);
		return NULL;
	}

	struct cw_place called = { cw_unit_function_name(&call.caller, call.target), call.symbol };
	struct cw_places kept = cw_symbols_peek(own->symbols, call.address);
	if (!kept.count || cw_same_text(kept.items[kept.count - 1].function, called.function))
		return NULL;
	return cw_arena_copy(&own->symbols->arena, &called, 1, sizeof(called));
}

const struct cw_place *cw_symbols_unfold(struct cw_symbols *symbols, uint64_t address,
					 uint64_t return_address)
{
	struct cw_module_symbols *own =
		cw_module_symbols(symbols, cw_space_module_at(symbols->space, address));
	const struct cw_place *called;
	unsigned damaged;

	if (!own || cw_module_is_go_code(own, address))
		return NULL;
	do {
		damaged = symbols->damaged_indexes;
		called = unfold((struct call){ own, address, return_address });
	} while (damaged != symbols->damaged_indexes);
	return called;
}
