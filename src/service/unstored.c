#include "service/unstored.h"

#include "service/hook/journal.h"
#include "service/hook/systemd_cores.h"

enum {
	MAX_UNSTORED = 1000
};

struct search {
	const struct cw_store_view *view;
	struct cw_crash_filter filter;
	struct cw_unstored *found;
	size_t seen;
};

/* The hook goes through the journal in order, so it has handled all before a ledger's cursor. */
static bool was_handled(const struct cw_store_view *view, const struct cw_label *label)
{
	CW_EACH (crashes, view->owners)
		if (cw_ledger_has(&crashes->ledger, label->id) ||
		    (label->arrival ?: label->time) <= crashes->ledger.cursor_time)
			return true;
	return false;
}

static bool note(void *context, const struct cw_incident *incident)
{
	struct search *search = context;
	struct cw_arena *arena = &search->found->arena;
	struct cw_label label = incident->label;

	if (++search->seen > MAX_UNSTORED || was_handled(search->view, &label))
		return false;
	if (!cw_crash_filter_passes(search->filter, &label))
		return true;
	label.name = cw_arena_strdup(arena, label.name);
	label.exe = cw_arena_strdup(arena, label.exe);
	label.unit = cw_arena_strdup(arena, label.unit);
	label.host = cw_arena_strdup(arena, label.host);

	struct cw_unstored_crash crash = { label, incident->owner.uid };
	return cw_vector_push(&search->found->crashes, crash);
}

static int latest_first(const void *left, const void *right)
{
	const struct cw_unstored_crash *first = left, *second = right;

	return cw_label_is_later(&second->label, &first->label) -
	       cw_label_is_later(&first->label, &second->label);
}

void cw_find_unstored(const struct cw_store_view *view, struct cw_crash_filter filter,
		      struct cw_unstored *ret)
{
	struct search search = { view, filter, ret };
	struct cw_journal *journal = NULL;

	if (cw_journal_open(&journal, NULL))
		cw_journal_visit(journal, note, &search);
	cw_journal_close(journal);
	/* A file's name does not tell whether the hook has passed its crash over. */
	if (!search.seen && !view->exists)
		cw_visit_systemd_cores(note, &search);
	cw_vector_sort(&ret->crashes, latest_first);
}

void cw_unstored_deinit(struct cw_unstored *unstored)
{
	cw_vector_deinit(&unstored->crashes);
	cw_arena_deinit(&unstored->arena);
}
