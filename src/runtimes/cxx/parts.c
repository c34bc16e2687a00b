#include "runtimes/cxx/parts.h"

#include "base/text.h"

#include <ctype.h>
#include <stdio.h>

enum {
	MAX_SEARCHED_BASES = 256
};

struct cw_typed_value cw_cxx_part(struct cw_typed_value whole, const char *paths)
{
	struct cw_typed_value part = cw_member_at(whole, paths);

	return cw_starts_with(cw_type_name(part.type), "__compressed_pair<")
		       ? cw_member_at(part, "__value_")
		       : part;
}

/* Direct bases come first: what a tuple holds may be a base too, and may be a tuple. */
static struct cw_typed_value find_base(struct cw_typed_value whole, const char *prefix, int *budget)
{
	CW_EACH_MEMBER(base, whole.type)
	{
		const char *name = cw_type_name(base.type);

		if (!base.name && cw_starts_with(name, prefix) &&
		    !(isdigit((unsigned char)name[strlen(prefix) - 1]) &&
		      isdigit((unsigned char)name[strlen(prefix)])))
			return cw_listed_member(whole, &base);
	}
	CW_EACH_MEMBER(base, whole.type)
	{
		if (base.name || --*budget < 0)
			continue;

		struct cw_typed_value found =
			find_base(cw_listed_member(whole, &base), prefix, budget);
		if (!cw_is_void(found))
			return found;
	}
	return cw_void_value(whole);
}

struct cw_typed_value cw_cxx_base(struct cw_typed_value whole, const char *prefix)
{
	return find_base(whole, prefix, &(int){ MAX_SEARCHED_BASES });
}

struct cw_typed_value cw_cxx_tuple_element(struct cw_typed_value tuple, unsigned index)
{
	struct cw_typed_value leaves = cw_member_at(tuple, "__base_");
	struct cw_member only = { 0 };
	char name[32];

	snprintf(name, sizeof(name), cw_is_void(leaves) ? "_Head_base<%u" : "__tuple_leaf<%u",
		 index);

	/* The element is its holder's one member or, if its class is empty, its one base. */
	struct cw_typed_value holder = cw_cxx_base(cw_is_void(leaves) ? tuple : leaves, name);
	return cw_next_member(holder.type, &only) ? cw_listed_member(holder, &only)
						  : cw_void_value(tuple);
}
