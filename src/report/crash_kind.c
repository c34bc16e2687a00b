#include "report/crash_kind.h"

#include "base/text.h"

#define ROW(id, name, traits) [CW_CRASH_##id] = { name, traits },
static const struct {
	const char *name;
	unsigned traits;
} kinds[] = { CW_CRASH_KINDS(ROW) };

const char *cw_crash_kind_name(enum cw_crash_kind kind)
{
	return kinds[kind].name;
}

enum cw_crash_kind cw_crash_kind_named(const char *name)
{
	for (enum cw_crash_kind kind = 0; kind < CW_CRASH_KIND_COUNT; kind++)
		if (cw_same_text(name, kinds[kind].name))
			return kind;
	return CW_CRASH_UNKNOWN;
}

bool cw_crash_kind_has(enum cw_crash_kind kind, enum cw_crash_trait trait)
{
	return kinds[kind].traits & trait;
}
