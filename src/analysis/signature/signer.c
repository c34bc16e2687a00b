#include "analysis/signature/signer.h"

#include "analysis/signature/ownership.h"
#include "analysis/signature/terms.h"
#include "base/memory.h"
#include "base/text.h"
#include "runtimes/roles.h"

#include <inttypes.h>
#include <string.h>

enum {
	CUT_REACH = 6,        /* how many of the program's frames a cut may lie beneath */
	CYCLE_WINDOW = 16384, /* frames in which to look for an overflow's recursion */
	MIN_ROUNDS = 3,
	RARE_SHARE = 16, /* a function this much rarer than the commonest is not of the cycle */
	MAX_EXPLAINED = 100,
};

void cw_signer_deinit(struct cw_signer *signer)
{
	cw_vector_deinit(&signer->explanation);
	cw_map_deinit(&signer->matches);
	cw_arena_deinit(&signer->arena);
}

bool cw_is_runtime_match(const struct cw_rule_match *match)
{
	return !match->name || match->action >= CW_RULE_SKIP;
}

struct cw_rule_match *cw_match_frame(struct cw_signer *signer, size_t index)
{
	const struct cw_site *site = signer->frames[index].site;
	struct cw_rule_match *match = cw_map_get(&signer->matches, (uintptr_t)site);

	if (match)
		return match;
	match = CW_NEW(&signer->arena, struct cw_rule_match, 1);
	if (!match || !cw_map_put(&signer->matches, (uintptr_t)site, match))
		return &signer->unknown;
	/* Version 1 saw neither interpreted frames nor the names of generated code. */
	if (signer->version == 1 && (site->kind == CW_FRAME_INTERPRETED || !site->module))
		return match;
	match->name = cw_stable_name(&signer->arena, site);

	struct cw_rule_query query = cw_rule_query_for(signer->report, site, match->name);
	match->pattern = cw_signature_rules_match(signer->rules, &query);
	match->action = match->pattern ? match->pattern->rule->action : CW_RULE_KEEP;
	return match;
}

void cw_explain_frame(struct cw_signer *signer, size_t index, const char *fate,
		      const struct cw_rule_pattern *pattern)
{
	if (!signer->explains || signer->explanation.count >= MAX_EXPLAINED)
		return;

	const char *name = cw_match_frame(signer, index)->name;
	cw_vector_push(
		&signer->explanation,
		cw_arena_printf(&signer->report->arena, "#%zu %s: %s%s%s", index, name ? name : "?",
				fate, pattern ? ", by " : "",
				pattern ? cw_rule_pattern_describe(pattern, &signer->arena) : ""));
}

size_t cw_skip_cuts(struct cw_signer *signer)
{
	size_t origin = signer->origin, start = origin;

	for (size_t i = origin, passed = 0; i < signer->count && passed < CUT_REACH; i++) {
		const struct cw_frame *frame = &signer->frames[i];
		const struct cw_rule_match *match = cw_match_frame(signer, i);
		/* What a signal interrupted did not call the handler. */
		if (passed && (frame->site->is_signal_trampoline || frame->gap))
			break;
		passed += !cw_is_runtime_match(match);
		if (match->action != CW_RULE_CUT || frame->doubtful)
			continue;
		start = i + 1;
		if (match->pattern->rule->kind && !signer->is_overflow)
			signer->kind = match->pattern->rule->kind;
	}
	for (size_t i = 0; signer->explains && i < start; i++) {
		if (i < origin)
			cw_explain_frame(signer, i, "skipped, as it ran after the original fault",
					 NULL);
		else
			cw_explain_frame(signer, i,
					 i + 1 < start ? "skipped with its caller" : "skipped",
					 cw_match_frame(signer, start - 1)->pattern);
	}
	return start;
}

static bool is_same_function(const struct cw_site *left, const struct cw_site *right)
{
	if (left->kind == CW_FRAME_INTERPRETED && !cw_same_text(left->file, right->file))
		return false;
	return left == right ||
	       (left->function && right->function && strcmp(left->function, right->function) == 0);
}

size_t cw_outermost_call(const struct cw_signer *signer, size_t index)
{
	const struct cw_site *site = signer->frames[index].site;
	size_t last = signer->count - 1;

	while (last > index && (signer->frames[last].doubtful ||
				!is_same_function(site, signer->frames[last].site)))
		last--;
	return last;
}

/*
 * These crashes pass through a runtime on their way to abort(). If nameless code of the program's
 * called that, the runtime is linked in, and its frames are the same for every bug.
 */
bool cw_meets_nameless_runtime(struct cw_signer *signer, size_t start)
{
	if (!cw_crash_kind_has(signer->report->crash.kind, CW_ENDS_IN_RUNTIME))
		return false;
	return start < signer->count && !signer->frames[start].site->function &&
	       !cw_is_runtime_match(cw_match_frame(signer, start)) &&
	       (start == signer->origin ||
		cw_has_role(cw_runtimes, cw_match_frame(signer, start - 1)->name, CW_ROLE_ABORT));
}

uint64_t cw_count_rounds(struct cw_signer *signer, size_t *end)
{
	uint64_t seen = 0, times = 1, most = 0;
	size_t i = signer->origin, cycle_end = 0;

	for (; i < signer->count && (seen < CYCLE_WINDOW || i < cycle_end); i++) {
		const struct cw_frame *frame = &signer->frames[i];
		struct cw_rule_match *match = cw_match_frame(signer, i);
		if (frame->repeat_frames) {
			cycle_end = i + frame->repeat_frames;
			times = CW_MIN(frame->repeat_times,
				       (CYCLE_WINDOW - CW_MIN(seen, CYCLE_WINDOW)) /
						       frame->repeat_frames +
					       1);
		} else if (i >= cycle_end) {
			times = 1;
		}
		seen += times;
		if (!frame->doubtful)
			match->rounds += times;
		most = CW_MAX(most, match->rounds);
	}
	*end = i;
	return CW_MAX(MIN_ROUNDS, most / RARE_SHARE);
}

void cw_add_to_set(struct cw_signer *signer, const char *term)
{
	size_t at = 0;

	if (!term)
		return;
	signer->is_set = true;
	while (at < signer->term_count && strcmp(signer->terms[at], term) < 0)
		at++;
	if (at == CW_MAX_NAMED_TERMS ||
	    (at < signer->term_count && !strcmp(signer->terms[at], term)))
		return;
	signer->term_count = CW_MIN(signer->term_count + 1, CW_MAX_NAMED_TERMS);
	memmove(&signer->terms[at + 1], &signer->terms[at],
		(signer->term_count - at - 1) * sizeof(signer->terms[0]));
	signer->terms[at] = term;
}

const char *cw_compose_signature(struct cw_signer *signer, const char *detail)
{
	struct cw_arena *arena = &signer->arena;
	const char *program = signer->report->process.name;
	const char *text =
		detail ? cw_arena_printf(arena, "%s (%s)", signer->kind, detail) : signer->kind;

	if (!signer->term_count && program && text)
		return cw_arena_printf(arena, "%s somewhere in %s", text, program);
	for (size_t i = 0; i < signer->term_count && !cw_out_of_memory(); i++) {
		const char *joint = signer->is_set ? ", " : " < ";
		text = cw_arena_printf(arena, "%s%s%s", text, i ? joint : " in ", signer->terms[i]);
	}
	if (signer->module && text)
		text = cw_arena_printf(arena, "%s [%s]", text, signer->module);
	if (signer->version > 1 && signer->is_weak && program && text)
		return cw_arena_printf(arena, "%s, somewhere in %s", text, program);
	return text;
}

/* FNV-1a's last bytes barely reach its top bits, so the halves are mixed. */
const char *cw_signature_id(const struct cw_signer *signer, const char *text)
{
	const uint8_t version = (uint8_t)signer->version;
	uint64_t hash = cw_hash(cw_hash(CW_HASH_SEED, &version, 1), text, strlen(text));

	return cw_arena_printf(&signer->report->arena, "%012" PRIx64, (hash ^ hash << 32) >> 16);
}
