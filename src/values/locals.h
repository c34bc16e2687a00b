/* The parts of reading variables: scopes, locations, entry values, and values as text. */
#pragma once

#include "analysis/trace.h"
#include "base/map.h"
#include "symbols/dwarf/libdw_unit.h"

/* One thread's worth of work. */
struct cw_locals {
	struct cw_analysis *analysis;
	const struct cw_traced_thread *thread;
	struct cw_arena scratch;
	struct cw_map scopes;   /* by address */
	struct cw_map stores;   /* by the function's entry */
	struct cw_map go_types; /* by the address of the runtime's descriptor */
	int budget;             /* of operations, for the variable at hand */
};

enum {
	CW_MAX_SCOPES = 96
};

/* The function, inlined calls and blocks around an address, outermost first. */
struct cw_scopes {
	struct cw_module *module;
	uint64_t address; /* at link time */
	size_t count;     /* 0 where there is no DWARF */
	Dwarf_Die items[];
};

const struct cw_scopes *cw_scopes_at(struct cw_locals *locals, uint64_t address);
/* The same for a link-time address, without a cache. Returns how many. */
size_t cw_find_scopes(struct cw_symbols *symbols, struct cw_module *module, uint64_t address,
		      Dwarf_Die found[CW_MAX_SCOPES]);

/* Visits a DIE's children. */
#define CW_EACH_CHILD(child, parent)                                             \
	for (Dwarf_Die child##_die,                                              \
	     *(child) = dwarf_child(parent, &child##_die) ? NULL : &child##_die; \
	     (child); (child) = dwarf_siblingof(child, child) ? NULL : (child))

/* The DIE that an attribute of `die`, or of its origin, refers to. `ret` may be `die`. */
bool cw_die_follow(Dwarf_Die *die, unsigned name, Dwarf_Die *ret);
bool cw_die_number(Dwarf_Die *die, unsigned name, uint64_t *ret);
bool cw_die_flag(Dwarf_Die *die, unsigned name);
/* The language of the type's unit or, since dwz's units have none, of `user`'s; else -1. */
int cw_language_of(Dwarf_Die *type, Dwarf_Die *user);
/* The index at which the language starts an array. */
uint64_t cw_first_index(Dwarf_Die *type, Dwarf_Die *user);

/* A call in progress: a physical frame, or one that has left by a tail call. */
struct cw_activation {
	struct cw_locals *locals;
	const struct cw_scopes *scopes;
	size_t physical;  /* for a tail call, its caller's */
	size_t tail_call; /* 0, or which of those that led on from `physical`, the latest first */
	uint64_t pc;
	struct cw_regs regs;
	const struct cw_go_frame *go;   /* NULL outside Go's code */
	unsigned nesting;               /* of the entry values that led here */
	const struct cw_object *object; /* the one whose type is being worked out, or NULL */
};

/* False where there is no such frame, or no DWARF for it. */
bool cw_activate(struct cw_locals *locals, size_t physical, size_t tail_call,
		 struct cw_activation *ret);

/* The stack pointer as it was at the function's first instruction. */
bool cw_entry_sp(const struct cw_activation *frame, uint64_t *ret);

/* Adds a caller's scratch registers, for a variable that its callees are known to have spared. */
void cw_assume_scratch_kept(struct cw_activation *frame);

enum cw_presence {
	CW_OPTIMIZED_OUT,
	CW_UNAVAILABLE, /* the program had it, but the dump does not, or not where we can look */
	CW_SYNTHETIC,   /* a pointer to something that has no address */
	CW_PRESENT,
};

enum {
	CW_MAX_ASSEMBLED = 256
};

/* A variable's bytes: in memory, or assembled from registers, constants and pieces. */
struct cw_object {
	bool in_memory;
	uint64_t address;
	/* For a whole that is CW_SYNTHETIC: the variable whose start it points to, if known. */
	Dwarf_Die pointee;
	uint8_t bytes[CW_MAX_ASSEMBLED];
	uint8_t presence[CW_MAX_ASSEMBLED]; /* enum cw_presence */
};

void cw_locate(const struct cw_activation *frame, Dwarf_Die *variable, size_t size,
	       struct cw_object *ret);
enum cw_presence cw_object_read(struct cw_space *space, const struct cw_object *object,
				uint64_t offset, uint8_t *ret, size_t size);
/* The number that an attribute's expression computes. */
enum cw_presence cw_compute(const struct cw_activation *frame, Dwarf_Attribute *attribute,
			    uint64_t *ret);
/* The DWARF register that is all of an attribute's expression. */
bool cw_location_register(Dwarf_Attribute *attribute, uint64_t *ret);

/* What the caller passed in that register or, if it is not NULL, for that parameter. */
enum cw_presence cw_entry_value(const struct cw_activation *frame, uint64_t dwarf_register,
				Dwarf_Die *parameter, uint64_t *ret);

/* `function` is the DIE of the call, inlined or not, that is at `site`. */
bool cw_is_declared_later(const struct cw_activation *frame, const struct cw_site *site,
			  Dwarf_Die *function, Dwarf_Die *variable);
/* What to show for a variable of `scope` whose bytes are not its value; else NULL. */
const char *cw_why_stale(const struct cw_activation *frame, const struct cw_site *site,
			 Dwarf_Die *function, Dwarf_Die *scope, Dwarf_Die *variable);

/* Go lists a variable that it has moved to the heap as a pointer, with "&" before its name. */
bool cw_is_escaped(Dwarf_Die *variable);

/* As C would write them. */
const char *cw_type_text(struct cw_arena *arena, Dwarf_Die *variable);
const char *cw_value_text(const struct cw_activation *frame, Dwarf_Die *variable,
			  struct cw_arena *arena);
