/* Users' baselines hold the ids that this makes, so its results must never change. */
#include "analysis/signature/version1.h"

#include "analysis/signature/terms.h"
#include "base/memory.h"
#include "base/text.h"
#include "runtimes/roles.h"

enum {
	MAX_TERMS = CW_FULL_WEIGHT / CW_STRIPPED_WEIGHT,
	NEIGHBOURS = 4, /* frames on each side that show whether a module has names */
};

static bool is_static_program(const struct cw_signer *signer)
{
	return signer->report->modules.count <= 2; /* the program and the vDSO */
}

static void note_use(struct cw_signer *signer, size_t index)
{
	if (signer->frames[index].site->is_own && index >= signer->decisive)
		signer->is_weak = false;
}

static unsigned weigh(struct cw_signer *signer, size_t index)
{
	if (!signer->frames[index].site->function)
		return is_static_program(signer) || signer->has_nameless_runtime
			       ? CW_STRIPPED_WEIGHT
			       : CW_UNNAMED_WEIGHT;
	if (strcmp(signer->kind, "stack-smashing") == 0 ||
	    signer->term_count + 1 >= CW_MAX_NAMED_TERMS)
		return CW_FULL_WEIGHT;
	return cw_match_frame(signer, index)->action == CW_RULE_HELPER ? 0 : CW_NAMED_WEIGHT;
}

static void use_root(struct cw_signer *signer, size_t index)
{
	const struct cw_site *site = signer->frames[index].site;
	const char *name = cw_match_frame(signer, index)->name;
	const char *file = site->file ? basename(site->file) : site->module;

	if (signer->term_count || cw_has_role(cw_runtimes, name, CW_ROLE_START_UP))
		return;
	signer->terms[signer->term_count++] =
		cw_arena_printf(&signer->arena, "%s (%s)", name, file ? file : "?");
	note_use(signer, index);
}

/* Nameless code in a module that names all its compiled functions. */
static bool is_stray_assembly(const struct cw_signer *signer, size_t index)
{
	const struct cw_site *site = signer->frames[index].site;
	size_t end = CW_MIN(index + NEIGHBOURS + 1, signer->count);

	for (size_t i = index - CW_MIN(index, NEIGHBOURS); !site->function && i < end; i++) {
		const struct cw_site *other = signer->frames[i].site;

		if (other->function && other->kind != CW_FRAME_INTERPRETED &&
		    (other->file || is_static_program(signer)) &&
		    cw_same_text(site->module, other->module))
			return true;
	}
	return false;
}

static void choose_callers(struct cw_signer *signer, size_t start)
{
	unsigned weight = 0;

	for (size_t i = start;
	     i < signer->count && weight < CW_FULL_WEIGHT && signer->term_count < MAX_TERMS; i++) {
		const struct cw_frame *frame = &signer->frames[i];
		const struct cw_rule_match *match = cw_match_frame(signer, i);

		if (frame->gap && signer->term_count)
			return;
		if (frame->doubtful || cw_is_runtime_match(match) ||
		    frame->site->is_signal_trampoline || is_stray_assembly(signer, i))
			continue;
		if (match->action == CW_RULE_ROOT) {
			use_root(signer, i);
			return;
		}
		weight += weigh(signer, i);
		signer->terms[signer->term_count++] = match->name;
		note_use(signer, i);
		i = cw_outermost_call(signer, i);
	}
}

static bool choose_cycle(struct cw_signer *signer)
{
	size_t end;
	uint64_t enough = cw_count_rounds(signer, &end);

	for (size_t i = signer->origin; i < end; i++) {
		const struct cw_rule_match *match = cw_match_frame(signer, i);
		if (cw_is_runtime_match(match) || signer->frames[i].site->is_signal_trampoline ||
		    match->rounds < enough)
			continue;
		cw_add_to_set(signer, match->name);
		note_use(signer, i);
	}
	return signer->is_set;
}

static void choose_last_resort(struct cw_signer *signer, size_t start)
{
	bool follows_cut = start > signer->origin;

	for (size_t i = start - follows_cut; i < signer->count; i++) {
		const struct cw_frame *frame = &signer->frames[i];
		const char *name = cw_match_frame(signer, i)->name;
		if (frame->gap && i >= start)
			return;
		if (frame->doubtful || frame->site->is_signal_trampoline || !name ||
		    (i > signer->origin && cw_has_role(cw_runtimes, name, CW_ROLE_START_UP)))
			continue;
		signer->terms[signer->term_count++] = name;
		return;
	}
}

static void choose_terms(struct cw_signer *signer)
{
	if (signer->is_overflow && choose_cycle(signer))
		return;

	size_t start = cw_skip_cuts(signer);
	const char *location =
		cw_read_crash_details(&signer->arena, &signer->report->crash).location;

	signer->has_nameless_runtime =
		cw_meets_nameless_runtime(signer, start) && !is_stray_assembly(signer, start);
	signer->is_location = signer->has_nameless_runtime && location;
	if (signer->is_location) {
		signer->terms[signer->term_count++] = location;
		signer->is_weak = signer->decisive > start;
		return;
	}
	choose_callers(signer, start);
	if (!signer->term_count)
		choose_last_resort(signer, start);
}

const char *cw_version1_id(struct cw_signer *signer)
{
	bool was_abort =
		cw_read_crash_details(&signer->arena, &signer->report->crash).was_plain_abort;

	if (was_abort)
		signer->kind = cw_crash_kind_name(CW_CRASH_ABORT);
	signer->is_weak = true;
	choose_terms(signer);

	const char *detail = signer->is_location || was_abort
				     ? NULL
				     : cw_stable_detail(&signer->arena, &signer->report->crash);
	const char *text = cw_compose_signature(signer, detail);
	return cw_out_of_memory() ? NULL : cw_signature_id(signer, text);
}
