/*
 * A call site names the function that was called. If the frame above is another function's, tail
 * calls led there: they are restored if DWARF lists every jump on the way, and only one path fits.
 */
#include "symbols/module_symbols.h"

enum {
	MAX_FUNCTIONS = 32,
	MAX_JUMPS = 128,
	LONGEST_INSTRUCTION = 16,
};

struct function {
	struct cw_module_symbols *own;
	uint64_t entry; /* a link-time address */
	bool leads_to_goal;
};

struct jump {
	struct function *from, *to;
	const struct cw_call_site *site;
};

struct search {
	/* The goal, then the function that was called, then whatever that can jump to. */
	struct function functions[MAX_FUNCTIONS];
	size_t function_count;
	struct jump jumps[MAX_JUMPS];
	size_t jump_count;
	const struct cw_symbol_entry *goal_symbol; /* NULL if it has none */
};

static const struct cw_scope *function_scope_at(const struct cw_unit *unit, uint64_t address)
{
	const struct cw_scope *scope = unit->table ? cw_unit_scope_at(unit->table, address) : NULL;

	for (const struct cw_scope *parent;
	     scope && (parent = cw_scope_parent(unit->table, scope));)
		scope = parent;
	return scope;
}

/* DWARF comes first, for it knows which function a cold part belongs to. */
static bool set_goal(struct search *search, struct cw_module_symbols *own, uint64_t address)
{
	struct cw_unit unit = cw_module_unit_at(own, address);
	const struct cw_scope *scope = function_scope_at(&unit, address);
	uint64_t entry = scope ? cw_unit_name(&unit, scope->name)->entry : 0;

	search->goal_symbol =
		cw_symbol_table_at(cw_module_table(own), entry ? entry : address, NULL);
	if (!entry && search->goal_symbol)
		entry = search->goal_symbol->address;
	search->functions[0] = (struct function){ own, entry, true };
	search->function_count = 1;
	return entry;
}

/* NULL if the search has grown too large. */
static struct function *function_at(struct search *search, struct cw_module_symbols *own,
				    uint64_t entry)
{
	for (size_t i = 0; i < search->function_count; i++)
		if (search->functions[i].own == own && search->functions[i].entry == entry)
			return &search->functions[i];
	if (search->function_count == MAX_FUNCTIONS)
		return NULL;
	search->functions[search->function_count] = (struct function){ own, entry };
	return &search->functions[search->function_count++];
}

static bool same_text(const char *left, const char *right)
{
	return left && right && strcmp(left, right) == 0;
}

/* Of the unit's functions, the only one by that name; 0 if there is none, or a clone too. */
static uint64_t find_static(const struct cw_unit *unit, const struct cw_debug_name *wanted)
{
	uint64_t entry = 0;

	CW_EACH (scope, unit->table->scopes) {
		if (scope->parent != CW_NONE)
			continue;

		const struct cw_debug_name *name = cw_unit_name(unit, scope->name);
		if (!same_text(name->symbol, wanted->symbol) ||
		    (name->function && !same_text(name->function, wanted->function)))
			continue;
		if (entry)
			return 0;
		entry = name->entry;
	}
	return entry;
}

/* The function that a linker would bind the name to. A hidden one is local, but stands alone. */
static const struct cw_symbol_entry *find_external(struct cw_module_symbols *own, const char *name,
						   bool may_be_hidden)
{
	const struct cw_symbol_table *table = cw_module_table(own);
	const struct cw_symbol_entry *found = cw_symbol_table_find(table, name);

	if (!found || !(found->flags & CW_SYMBOL_CODE))
		return NULL;
	if (!(found->flags & CW_SYMBOL_LOCAL))
		return found;
	for (const struct cw_symbol_entry *other = NULL;
	     may_be_hidden && (other = cw_symbol_table_next_named(table, name, other));)
		may_be_hidden = other->address == found->address;
	return may_be_hidden ? found : NULL;
}

/* It looks at no debug file and fetches nothing, for it asks every module. */
static struct cw_module *find_exporter(struct cw_space *space, const char *name)
{
	CW_EACH (module, space->modules) {
		enum cw_module_status status = cw_module_status(space, module);
		if ((status == CW_MODULE_VERIFIED || status == CW_MODULE_UNVERIFIED) &&
		    cw_elf_exports(cw_module_file(space, module), name))
			return module;
	}
	return NULL;
}

static struct function *resolve_external(struct search *search, struct cw_module_symbols *own,
					 const char *name)
{
	const struct cw_symbol_entry *found = find_external(own, name, true);

	if (!found && own != search->functions[0].own) {
		own = search->functions[0].own;
		found = find_external(own, name, false);
	}
	if (!found) {
		own = cw_module_symbols(own->symbols, find_exporter(own->symbols->space, name));
		found = own ? find_external(own, name, false) : NULL;
	}
	if (!found || (found->flags & CW_SYMBOL_RESOLVER))
		return NULL;
	return function_at(search, own, found->address);
}

/* The function that a call leads to; NULL if that is not known. */
static struct function *resolve(struct search *search, const struct cw_unit *unit,
				const struct cw_call_site *site)
{
	const struct cw_debug_name *target = cw_unit_name(unit, site->target);
	struct function *goal = &search->functions[0];

	if (target->entry && unit->owner == goal->own && target->entry == goal->entry)
		return goal;
	if (target->symbol && target->is_external && search->goal_symbol &&
	    cw_symbol_has_alias(cw_module_table(goal->own), search->goal_symbol, target->symbol))
		return goal;
	if (target->entry)
		return function_at(search, unit->owner, target->entry);
	if (!target->symbol)
		return NULL;
	if (target->is_external)
		return resolve_external(search, unit->owner, target->symbol);

	uint64_t entry = find_static(unit, target);
	return entry ? function_at(search, unit->owner, entry) : NULL;
}

/* False if the function could jump somewhere unknown. */
static bool add_jumps(struct search *search, struct function *from)
{
	struct cw_unit unit = cw_module_unit_at(from->own, from->entry);
	const struct cw_scope *scope = function_scope_at(&unit, from->entry);

	if (!scope || !(scope->flags & CW_SCOPE_LISTS_TAIL_CALLS))
		return false;
	CW_EACH (site, unit.table->calls) {
		if (!(site->flags & CW_CALL_IS_TAIL) ||
		    site->function != (size_t)(scope - unit.table->scopes.items))
			continue;

		struct function *to = resolve(search, &unit, site);
		if (!to || search->jump_count == MAX_JUMPS)
			return false;
		search->jumps[search->jump_count++] = (struct jump){ from, to, site };
	}
	return true;
}

static void mark_ways_to_goal(struct search *search)
{
	for (bool changed = true; changed;) {
		changed = false;
		for (size_t i = 0; i < search->jump_count; i++) {
			const struct jump *jump = &search->jumps[i];
			changed |= jump->to->leads_to_goal && !jump->from->leads_to_goal;
			jump->from->leads_to_goal |= jump->to->leads_to_goal;
		}
	}
}

/* NULL if there is no way on from the function, or more than one. */
static const struct jump *only_way_on(const struct search *search, const struct function *from)
{
	const struct jump *found = NULL;

	for (size_t i = 0; i < search->jump_count; i++) {
		if (search->jumps[i].from != from || !search->jumps[i].to->leads_to_goal)
			continue;
		if (found)
			return NULL;
		found = &search->jumps[i];
	}
	return found;
}

/* clang gives the jump's own address. Any address just past that stands for the same line. */
static uint64_t address_after(const struct jump *jump)
{
	struct cw_module_symbols *own = jump->from->own;
	struct cw_space *space = own->symbols->space;
	uint64_t address = jump->site->address + own->module->bias;
	uint8_t bytes[LONGEST_INSTRUCTION];
	struct cw_symbol symbol = { 0 };
	struct cw_insn instruction;

	if (!(jump->site->flags & CW_CALL_AT_JUMP))
		return address;
	cw_symbols_at(own->symbols, address, &symbol);

	const struct cw_arch *arch = space->dump->arch;
	struct cw_code_bytes code = { address | symbol.mode,
				      { bytes,
					cw_space_read(space, address, bytes, sizeof(bytes)) },
				      space->dump->big_endian };
	if (arch && cw_decode(arch, &code, &instruction))
		return address + instruction.size;
	return address + (arch ? arch->code_alignment : 1);
}

static size_t list_path(const struct search *search, uint64_t *ret, size_t capacity)
{
	const struct jump *path[MAX_FUNCTIONS];
	size_t length = 0;

	for (const struct function *at = &search->functions[1]; at != &search->functions[0];
	     at = path[length++]->to) {
		if (length == CW_MIN(capacity, MAX_FUNCTIONS))
			return 0;
		path[length] = only_way_on(search, at);
		if (!path[length] || !path[length]->site->address)
			return 0;
	}
	for (size_t i = 0; i < length; i++)
		ret[i] = address_after(path[length - 1 - i]);
	return length;
}

static size_t find_path(struct cw_module_symbols *callee_own, uint64_t callee,
			struct cw_module_symbols *caller_own, uint64_t return_address,
			uint64_t *ret, size_t capacity)
{
	struct cw_unit unit = cw_module_unit_at(caller_own, return_address - 1);
	const struct cw_call_site *site =
		unit.table ? cw_vector_floor(&unit.table->calls, return_address) : NULL;
	struct search search;

	/* clang's tail call may start where this call ends. */
	while (site && site > unit.table->calls.items && (site->flags & CW_CALL_IS_TAIL) &&
	       site->address == return_address)
		site--;
	if (!site || site->address != return_address || site->flags)
		return 0;
	search.jump_count = 0;
	if (!set_goal(&search, callee_own, callee) ||
	    resolve(&search, &unit, site) != &search.functions[1])
		return 0;
	for (size_t i = 1; i < search.function_count; i++)
		if (!add_jumps(&search, &search.functions[i]))
			return 0;
	mark_ways_to_goal(&search);
	return list_path(&search, ret, capacity);
}

size_t cw_symbols_tail_calls(struct cw_symbols *symbols, uint64_t callee, uint64_t return_address,
			     uint64_t *ret, size_t capacity)
{
	struct cw_module_symbols *callee_own =
		cw_module_symbols(symbols, cw_space_module_at(symbols->space, callee));
	struct cw_module_symbols *caller_own =
		cw_module_symbols(symbols, cw_space_module_at(symbols->space, return_address - 1));
	size_t count;
	unsigned lost_indexes;

	/* Go's compiler describes no call sites. */
	if (!callee_own || !caller_own || cw_module_is_go_code(caller_own, return_address - 1))
		return 0;
	do {
		lost_indexes = symbols->lost_indexes;
		count = find_path(callee_own, callee - callee_own->module->bias, caller_own,
				  return_address - caller_own->module->bias, ret, capacity);
	} while (lost_indexes != symbols->lost_indexes);
	return count;
}
