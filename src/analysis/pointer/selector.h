/* From an offset in an object to the members and subscripts that select the pointer there. */
#pragma once

#include "base/arena.h"
#include "values/activation.h"
#include "values/type.h"

/* An index whose value is lost. */
struct cw_named_index {
	const char *name; /* NULL if there is none */
	uint64_t stride;
};

struct cw_selection_request {
	const struct cw_activation *frame; /* in whose module a declared type is sought */
	struct cw_arena *arena;
	struct cw_named_index index;
	bool is_called;  /* the pointer is, which tells a union's members apart */
	bool is_unsized; /* the object may end with a flexible array */
	bool is_self;    /* a class's own code goes by its members, even if it is a smart pointer */
};

struct cw_selector {
	const char *text;          /* as in ".lines[2].seller"; empty for the object itself */
	struct cw_type type;       /* a pointer or a reference */
	struct cw_type shown_type; /* the same, or the smart pointer or container around it */
	bool is_sequence;          /* it is a container's pointer to its elements */
	bool has_subscript, has_named_index;
};

/* False unless exactly one pointer lies there, and the source can name it. */
bool cw_select_pointer(const struct cw_selection_request *request, struct cw_type type,
		       uint64_t offset, struct cw_selector *ret);
/* The one member that has the offset, also in bases; false in a union. */
bool cw_member_at_offset(const struct cw_activation *frame, struct cw_type type, uint64_t offset,
			 struct cw_member *ret);
/* A member function of a class or of its bases. Gives the type that it returns. */
bool cw_find_method(struct cw_type type, const char *name, struct cw_type *ret);
/* Whether only the implementation of the language may use the name. */
bool cw_is_reserved_name(const char *name);

static inline bool cw_is_address_type(struct cw_type type)
{
	return cw_type_kind(type) == CW_TYPE_POINTER || cw_type_kind(type) == CW_TYPE_REFERENCE;
}
