/*
 * All that a report takes from one compilation unit, as flat arrays. They are built from DWARF or
 * mapped from an index, which stores them as they are; so both give the same answers. All addresses
 * are link-time addresses.
 */
#pragma once

#include "symbols/spans.h"

/* Lasts until the next row starts. */
struct cw_line_row {
	uint64_t address;
	uint32_t file; /* an offset in `paths`; CW_NONE in a gap */
	uint32_t line;
};

enum {
	CW_SCOPE_LISTS_TAIL_CALLS = 1 << 0, /* the compiler says that it left none out */
};

/* A function, or one inlined copy of a function. */
struct cw_scope {
	uint64_t name;   /* a handle for whoever made the table; 0 if there is none */
	uint32_t parent; /* the scope that it is inlined into, which comes earlier; or CW_NONE */
	uint32_t call_file, call_line;
	uint32_t flags;
};

enum {
	CW_CALL_IS_TAIL = 1 << 0,
	CW_CALL_AT_JUMP = 1 << 1, /* `address` is the jump's own */
};

struct cw_call_site {
	uint64_t address;  /* after the call */
	uint64_t target;   /* a name's handle; 0 for an indirect call */
	uint32_t function; /* the outermost scope that it lies in */
	uint32_t flags;
};

/* What a handle stands for. */
struct cw_debug_name {
	const char *function; /* qualified; NULL if `symbol` must be demangled for it */
	const char *symbol;   /* what the linker would call it; perhaps NULL */
	uint64_t entry;       /* 0 if only the symbol tells where its code is */
	bool is_external;
};

// NOLINTBEGIN(bugprone-macro-parentheses): a type
#define CW_ARRAY(type)             \
	struct {                   \
		const type *items; \
		size_t count;      \
	}
// NOLINTEND(bugprone-macro-parentheses)

struct cw_unit_table {
	CW_ARRAY(struct cw_line_row) rows;
	CW_ARRAY(struct cw_span) spans; /* each owned by its innermost scope */
	CW_ARRAY(struct cw_scope) scopes;
	CW_ARRAY(struct cw_call_site) calls; /* sorted */
	CW_ARRAY(char) paths;                /* ends with a NUL */
};

static inline const char *cw_unit_path(const struct cw_unit_table *table, uint32_t file)
{
	return file < table->paths.count ? table->paths.items + file : NULL;
}

/* The innermost scope at an address; NULL if there is none. */
static inline const struct cw_scope *cw_unit_scope_at(const struct cw_unit_table *table,
						      uint64_t address)
{
	uint32_t scope = cw_span_owner(table->spans.items, table->spans.count, address);

	return scope < table->scopes.count ? &table->scopes.items[scope] : NULL;
}

static inline const struct cw_scope *cw_scope_parent(const struct cw_unit_table *table,
						     const struct cw_scope *scope)
{
	size_t own = (size_t)(scope - table->scopes.items);

	return scope->parent < own ? &table->scopes.items[scope->parent] : NULL;
}
