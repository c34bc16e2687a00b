#include "analysis/pointer/selector.h"

#include "analysis/pointer/unit_search.h"
#include "base/text.h"

#include <inttypes.h>

enum {
	MAX_SELECTIONS = 512, /* of members, in one search */
	MAX_BASES = 64,
};

struct selecting {
	const struct cw_selection_request *request;
	int budget;
};

struct match {
	struct cw_selector selector;
	bool is_internal; /* it goes through members that are the library's own */
};

bool cw_is_reserved_name(const char *name)
{
	return name[0] == '_' && (name[1] == '_' || (name[1] >= 'A' && name[1] <= 'Z'));
}

static bool find_method(struct cw_type type, const char *name, int *budget, struct cw_type *ret)
{
	if (cw_type_kind(type) != CW_TYPE_STRUCT || --*budget < 0)
		return false;
	CW_EACH_CHILD (child, &type.plain) {
		if (dwarf_tag(child) == DW_TAG_subprogram &&
		    cw_same_text(dwarf_diename(child), name)) {
			*ret = cw_type_of_die(child, type.user);
			return true;
		}
	}
	CW_EACH_MEMBER(base, type)
	if (!base.name && find_method(base.type, name, budget, ret))
		return true;
	return false;
}

bool cw_find_method(struct cw_type type, const char *name, struct cw_type *ret)
{
	return find_method(type, name, &(int){ MAX_BASES }, ret);
}

/* Whether the class has the operator, and that leads where the pointer does. */
static bool forwards(struct cw_type type, const char *name, struct cw_type pointer)
{
	struct cw_type result;

	return cw_find_method(type, name, &result) && cw_is_address_type(result) &&
	       cw_type_target(result).plain.addr == cw_type_target(pointer).plain.addr;
}

/* Smart pointers, iterators and containers are known by their operators. */
static void hide_insides(struct cw_type type, bool is_self, struct match *match)
{
	struct cw_selector *selector = &match->selector;
	bool is_smart = forwards(type, "operator->", selector->type);

	if (is_smart ? is_self && !match->is_internal
		     : !match->is_internal || !forwards(type, "operator[]", selector->type))
		return;
	*match = (struct match){ { "", selector->type, type, .is_sequence = !is_smart } };
}

static void prepend(struct selecting *selecting, struct match *match, const char *text)
{
	match->selector.text = cw_arena_printf(selecting->request->arena, "%s%s", text ?: "?",
					       match->selector.text)
				       ?: "";
}

static size_t select_in(struct selecting *selecting, struct cw_type type, uint64_t offset,
			bool is_outermost, struct match *ret);

static struct cw_type element_of(struct cw_type array)
{
	unsigned dimensions = 0;

	CW_EACH_CHILD (range, &array.plain)
		dimensions++;
	if (++array.indexed < dimensions)
		return array;
	return cw_type_target(array);
}

static size_t select_element(struct selecting *selecting, struct cw_type array, uint64_t offset,
			     struct match *ret)
{
	const struct cw_selection_request *request = selecting->request;
	struct cw_type element = element_of(array);
	uint64_t size = cw_type_size(element);
	size_t count = size ? select_in(selecting, element, offset % size, false, ret) : 0;
	struct cw_selector *selector = &ret->selector;

	if (count != 1)
		return count;
	selector->has_subscript = true;
	if (request->index.name && request->index.stride == size && offset < size &&
	    !selector->has_named_index) {
		selector->has_named_index = true;
		prepend(selecting, ret,
			cw_arena_printf(request->arena, "[%s]", request->index.name));
	} else {
		prepend(selecting, ret,
			cw_arena_printf(request->arena, "[%" PRIu64 "]", offset / size));
	}
	return 1;
}

static bool holds(const struct cw_activation *frame, const struct cw_member *member,
		  uint64_t offset)
{
	return offset >= member->offset &&
	       offset - member->offset < cw_type_size(cw_defined_type(frame, member->type));
}

/* A last member of no elements or of one is a flexible array. */
static bool is_flexible(struct cw_type type, struct cw_member member)
{
	return cw_type_kind(member.type) == CW_TYPE_ARRAY &&
	       cw_type_size(member.type) <= cw_type_size(element_of(member.type)) &&
	       !cw_next_member(type, &member);
}

static void name_member(struct selecting *selecting, struct cw_type type,
			const struct cw_member *member, struct match *match)
{
	bool is_internal = member->is_artificial || cw_is_reserved_name(member->name);

	/* The array inside a container is subscripted as the container. */
	if (is_internal && cw_type_kind(member->type) == CW_TYPE_ARRAY &&
	    cw_find_method(type, "operator[]", &(struct cw_type){ 0 }))
		return;
	match->is_internal |= is_internal;
	prepend(selecting, match, cw_arena_printf(selecting->request->arena, ".%s", member->name));
}

static bool suits_use(const struct selecting *selecting, const struct match *match)
{
	bool is_function = cw_type_kind(cw_type_target(match->selector.type)) == CW_TYPE_FUNCTION;

	return is_function == selecting->request->is_called;
}

static size_t select_member(struct selecting *selecting, struct cw_type type, uint64_t offset,
			    bool is_outermost, struct match *ret)
{
	const struct cw_selection_request *request = selecting->request;
	bool is_union = dwarf_tag(&type.plain) == DW_TAG_union_type;
	size_t count = 0;

	CW_EACH_MEMBER(member, type)
	{
		struct match match;

		if (member.bits || offset < member.offset ||
		    !(holds(request->frame, &member, offset) ||
		      (is_outermost && request->is_unsized && is_flexible(type, member))))
			continue;

		size_t found = select_in(selecting, member.type, offset - member.offset,
					 is_outermost && !member.name, &match);
		if (found == 1 && is_union && !suits_use(selecting, &match))
			continue;
		count += found;
		if (found != 1)
			continue;
		if (member.name)
			name_member(selecting, type, &member, &match);
		*ret = match;
	}
	if (count == 1 && !offset && !ret->selector.has_subscript)
		hide_insides(type, is_outermost && request->is_self, ret);
	return count;
}

/* Returns how many pointers lie there, and fills `ret` if that is one. */
static size_t select_in(struct selecting *selecting, struct cw_type type, uint64_t offset,
			bool is_outermost, struct match *ret)
{
	if (--selecting->budget < 0)
		return 0;
	switch (cw_type_kind(type)) {
	case CW_TYPE_POINTER:
	case CW_TYPE_REFERENCE:
		*ret = (struct match){ { "", type, type } };
		return !offset;
	case CW_TYPE_ARRAY:
		return select_element(selecting, type, offset, ret);
	case CW_TYPE_STRUCT:
		return select_member(selecting, cw_defined_type(selecting->request->frame, type),
				     offset, is_outermost, ret);
	default:
		return 0;
	}
}

bool cw_select_pointer(const struct cw_selection_request *request, struct cw_type type,
		       uint64_t offset, struct cw_selector *ret)
{
	struct selecting selecting = { request, MAX_SELECTIONS };
	struct match match;

	if (select_in(&selecting, type, offset, true, &match) != 1 || selecting.budget < 0 ||
	    match.is_internal)
		return false;
	*ret = match.selector;
	return true;
}

bool cw_member_at_offset(const struct cw_activation *frame, struct cw_type type, uint64_t offset,
			 struct cw_member *ret)
{
	for (int i = 0; i < MAX_BASES && cw_type_kind(type) == CW_TYPE_STRUCT; i++) {
		size_t count = 0;

		type = cw_defined_type(frame, type);
		CW_EACH_MEMBER(member, type)
		{
			/* An empty base shares its offset with what follows. */
			if (holds(frame, &member, offset) &&
			    (member.name ||
			     cw_next_member(member.type, &(struct cw_member){ 0 }))) {
				*ret = member;
				count++;
			}
		}
		if (count != 1 || ret->name)
			return count == 1 && !ret->bits;
		type = ret->type;
		offset -= ret->offset;
	}
	return false;
}
