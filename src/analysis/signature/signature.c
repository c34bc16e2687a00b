/* Chooses the few frames that name a crash's bug. docs/signatures.md gives the reasons. */
#include "analysis/signature/signature.h"

#include "analysis/signature/rules.h"
#include "analysis/signature/terms.h"
#include "base/map.h"
#include "base/memory.h"
#include "base/text.h"
#include "runtimes/roles.h"

#include <inttypes.h>
#include <string.h>

enum {
	/* A signature is complete when its frames weigh this much. */
	FULL_WEIGHT = 12,
	NAMED_WEIGHT = 6,
	UNNAMED_WEIGHT = 4,  /* it may be a helper */
	STRIPPED_WEIGHT = 1, /* it may even be a runtime that was linked in */
	MAX_TERMS = FULL_WEIGHT / STRIPPED_WEIGHT,
	MAX_NAMED_TERMS = 5,
	NEIGHBOURS = 4,       /* frames on each side that show whether a module has names */
	CUT_REACH = 6,        /* how many of the program's frames a cut may lie beneath */
	CYCLE_WINDOW = 16384, /* frames in which to look for an overflow's recursion */
	MIN_ROUNDS = 3,
	RARE_SHARE = 16, /* a function this much rarer than the commonest is not of the cycle */
	MAX_EXPLAINED = 100,
};

/* What the rules make of a site. */
struct rule_match {
	const char *name; /* NULL for a pc in no module */
	const struct cw_rule_pattern *pattern;
	enum cw_rule_action action;
	uint64_t rounds; /* in the cycle window */
};

struct signer {
	struct cw_report *report;
	struct cw_arena arena;
	struct cw_signature_rules rules;
	struct cw_map matches;     /* by site */
	struct rule_match unknown; /* stands in when memory runs out */
	const struct cw_frame *frames;
	size_t count, origin;
	bool is_overflow, has_nameless_runtime;

	const char *kind;
	const char *terms[MAX_TERMS];
	size_t term_count;
	bool is_cycle, is_location; /* what the terms are, if not a chain of calls */

	bool explain;
	CW_VECTOR(const char *) explanation;
};

static bool is_plumbing(const struct rule_match *match)
{
	return !match->name || match->action >= CW_RULE_SKIP;
}

static struct rule_match *match_frame(struct signer *signer, size_t index)
{
	const struct cw_site *site = signer->frames[index].site;
	struct rule_match *match = cw_map_get(&signer->matches, (uintptr_t)site);

	if (match)
		return match;
	match = CW_NEW(&signer->arena, struct rule_match, 1);
	if (!match || !cw_map_put(&signer->matches, (uintptr_t)site, match))
		return &signer->unknown;
	match->name = cw_stable_name(&signer->arena, site);
	match->pattern = cw_signature_rules_match(
		&signer->rules,
		&(struct cw_rule_query){ .site = site,
					 .name = site->function ? match->name : NULL,
					 .actions = ~0U });
	match->action = match->pattern ? match->pattern->rule->action : CW_RULE_KEEP;
	return match;
}

/* Says what became of a frame, and by which rule if `pattern` is not NULL. */
static void explain(struct signer *signer, size_t index, const char *fate,
		    const struct cw_rule_pattern *pattern)
{
	if (!signer->explain || signer->explanation.count >= MAX_EXPLAINED)
		return;

	const char *name = match_frame(signer, index)->name;
	cw_vector_push(
		&signer->explanation,
		cw_arena_printf(&signer->report->arena, "#%zu %s: %s%s%s", index, name ? name : "?",
				fate, pattern ? ", by " : "",
				pattern ? cw_rule_pattern_describe(pattern, &signer->arena) : ""));
}

/* Passes over a signal handler and the outermost cut; returns the first frame beyond them. */
static size_t skip_plumbing(struct signer *signer)
{
	size_t origin = signer->origin, start = origin;

	for (size_t i = origin, own = 0; i < signer->count && own < CUT_REACH; i++) {
		const struct cw_frame *frame = &signer->frames[i];
		const struct rule_match *match = match_frame(signer, i);
		/* What a signal interrupted did not call the handler. */
		if (own && (frame->site->is_signal_trampoline || frame->gap))
			break;
		own += !is_plumbing(match);
		if (match->action != CW_RULE_CUT || frame->doubtful)
			continue;
		start = i + 1;
		if (match->pattern->rule->kind && !signer->is_overflow)
			signer->kind = match->pattern->rule->kind;
	}
	for (size_t i = 0; signer->explain && i < start; i++) {
		if (i < origin)
			explain(signer, i, "skipped, as it ran after the original fault", NULL);
		else
			explain(signer, i, i + 1 < start ? "skipped with its caller" : "skipped",
				match_frame(signer, start - 1)->pattern);
	}
	return start;
}

static bool is_same_function(const struct cw_site *left, const struct cw_site *right)
{
	return left == right ||
	       (left->function && right->function && strcmp(left->function, right->function) == 0);
}

/* Going on from a function's outermost call leaves out any recursion, however deep. */
static size_t outermost_call(const struct signer *signer, size_t index)
{
	const struct cw_site *site = signer->frames[index].site;
	size_t last = signer->count - 1;

	while (last > index && (signer->frames[last].doubtful ||
				!is_same_function(site, signer->frames[last].site)))
		last--;
	return last;
}

static bool is_static_program(const struct signer *signer)
{
	return signer->report->modules.count <= 2; /* the program and the vDSO */
}

static unsigned weigh(struct signer *signer, size_t index)
{
	if (!signer->frames[index].site->function)
		return is_static_program(signer) || signer->has_nameless_runtime ? STRIPPED_WEIGHT
										 : UNNAMED_WEIGHT;
	/* The function that owns the buffer; whether its caller survives depends on the data. */
	if (strcmp(signer->kind, "stack-smashing") == 0 ||
	    signer->term_count + 1 >= MAX_NAMED_TERMS)
		return FULL_WEIGHT;
	return match_frame(signer, index)->action == CW_RULE_HELPER ? 0 : NAMED_WEIGHT;
}

/* Every program has a main, so alone it needs its file's name to tell it from the others. */
static void use_root(struct signer *signer, size_t index)
{
	const struct cw_site *site = signer->frames[index].site;
	const struct rule_match *match = match_frame(signer, index);
	const char *file = site->file ? basename(site->file) : site->module;

	if (signer->term_count || cw_has_role(cw_runtimes, match->name, CW_ROLE_START_UP)) {
		explain(signer, index, "left out, as a program or thread starts here",
			match->pattern);
		return;
	}
	signer->terms[signer->term_count++] =
		cw_arena_printf(&signer->arena, "%s (%s)", match->name, file ? file : "?");
	explain(signer, index, "used with its file, as a program or thread starts here",
		match->pattern);
}

/*
 * Nameless code in a module that names all its compiled functions is the runtime's assembly. Debug
 * information shows that it does; so does any name in a static program, which exports none.
 */
static bool is_stray_assembly(const struct signer *signer, size_t index)
{
	const struct cw_site *site = signer->frames[index].site;
	size_t end = CW_MIN(index + NEIGHBOURS + 1, signer->count);

	for (size_t i = index - CW_MIN(index, NEIGHBOURS); !site->function && i < end; i++) {
		const struct cw_site *other = signer->frames[i].site;

		if (other->function && (other->file || is_static_program(signer)) &&
		    cw_same_text(site->module, other->module))
			return true;
	}
	return false;
}

static bool is_usable(struct signer *signer, size_t index)
{
	const struct rule_match *match = match_frame(signer, index);

	if (signer->frames[index].doubtful)
		explain(signer, index, "skipped, as the frame is doubtful", NULL);
	else if (!match->name)
		explain(signer, index, "skipped, as it is in no module", NULL);
	else if (is_plumbing(match))
		explain(signer, index, "skipped", match->pattern);
	else if (signer->frames[index].site->is_signal_trampoline)
		explain(signer, index, "skipped, as it only returns from a signal handler", NULL);
	else if (is_stray_assembly(signer, index))
		explain(signer, index, "skipped, as its module names all else", NULL);
	else
		return true;
	return false;
}

/* Returns the frame's weight. */
static unsigned use_frame(struct signer *signer, size_t index)
{
	const struct rule_match *match = match_frame(signer, index);
	unsigned weight = weigh(signer, index);

	signer->terms[signer->term_count++] = match->name;
	if (!signer->frames[index].site->function)
		explain(signer, index, "used by module and offset, as it has no name", NULL);
	else
		explain(signer, index, weight ? "used" : "used, but not counted",
			weight && match->action == CW_RULE_HELPER ? NULL : match->pattern);
	return weight;
}

static void choose_callers(struct signer *signer, size_t start)
{
	unsigned weight = 0;

	for (size_t i = start;
	     i < signer->count && weight < FULL_WEIGHT && signer->term_count < MAX_TERMS; i++) {
		if (signer->frames[i].gap && signer->term_count) {
			explain(signer, i, "left out, as frames before it are lost", NULL);
			return;
		}
		if (!is_usable(signer, i))
			continue;
		if (match_frame(signer, i)->action == CW_RULE_ROOT) {
			use_root(signer, i);
			return;
		}
		weight += use_frame(signer, i);

		size_t outermost = outermost_call(signer, i);
		if (outermost > i)
			explain(signer, outermost, "skipped with the frames between, as recursion",
				NULL);
		i = outermost;
	}
}

/* How often each of the innermost sites is on the stack, with folded cycles unrolled. */
static size_t count_rounds(struct signer *signer, size_t start)
{
	uint64_t seen = 0, times = 1;
	size_t i = start, cycle_end = 0;

	for (; i < signer->count && (seen < CYCLE_WINDOW || i < cycle_end); i++) {
		const struct cw_frame *frame = &signer->frames[i];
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
			match_frame(signer, i)->rounds += times;
	}
	return i;
}

/* Keeps the terms sorted and distinct; when they are too many, the last go. */
static void add_to_cycle(struct signer *signer, const char *name)
{
	size_t at = 0;

	while (at < signer->term_count && strcmp(signer->terms[at], name) < 0)
		at++;
	if (at == MAX_NAMED_TERMS || (at < signer->term_count && !strcmp(signer->terms[at], name)))
		return;
	signer->term_count = CW_MIN(signer->term_count + 1, MAX_NAMED_TERMS);
	memmove(&signer->terms[at + 1], &signer->terms[at],
		(signer->term_count - at - 1) * sizeof(signer->terms[0]));
	signer->terms[at] = name;
}

/* The stack runs out at any point of a cycle, so its functions are taken as a set. */
static bool choose_cycle(struct signer *signer)
{
	size_t origin = signer->origin;
	size_t end = count_rounds(signer, origin);
	uint64_t most = 0;

	for (size_t i = origin; i < end; i++)
		most = CW_MAX(most, match_frame(signer, i)->rounds);
	for (size_t i = origin; i < end; i++) {
		struct rule_match *match = match_frame(signer, i);
		if (!is_plumbing(match) && !signer->frames[i].site->is_signal_trampoline &&
		    match->rounds >= CW_MAX(MIN_ROUNDS, most / RARE_SHARE)) {
			add_to_cycle(signer, match->name);
			explain(signer, i, "used, as part of the cycle that overflowed the stack",
				NULL);
		}
		match->rounds = 0;
	}
	return signer->is_cycle = signer->term_count > 0;
}

/* With none of the program's frames to go by, the runtime's are better than nothing. */
static void choose_last_resort(struct signer *signer, size_t start)
{
	bool follows_cut = start > signer->origin;

	for (size_t i = start - follows_cut; i < signer->count; i++) {
		const struct cw_frame *frame = &signer->frames[i];
		const char *name = match_frame(signer, i)->name;
		if (frame->gap && i >= start)
			return;
		if (frame->doubtful || frame->site->is_signal_trampoline || !name ||
		    (i > signer->origin && cw_has_role(cw_runtimes, name, CW_ROLE_START_UP)))
			continue;
		signer->terms[signer->term_count++] = name;
		explain(signer, i, "used after all, as no other frame is usable", NULL);
		return;
	}
}

/*
 * These crashes pass through a runtime on their way to abort(). If nameless code of the program's
 * called that, the runtime is linked in, and its frames are the same for every bug.
 */
static bool meets_nameless_runtime(struct signer *signer, size_t start)
{
	if (!cw_crash_kind_has(signer->report->crash.kind, CW_ENDS_IN_RUNTIME))
		return false;
	return start < signer->count && !signer->frames[start].site->function &&
	       !is_plumbing(match_frame(signer, start)) && !is_stray_assembly(signer, start) &&
	       (start == signer->origin ||
		cw_has_role(cw_runtimes, match_frame(signer, start - 1)->name, CW_ROLE_ABORT));
}

static void choose_terms(struct signer *signer)
{
	if (signer->is_overflow && choose_cycle(signer))
		return;

	size_t start = skip_plumbing(signer);
	const char *location = cw_crash_location(&signer->arena, &signer->report->crash);

	signer->has_nameless_runtime = meets_nameless_runtime(signer, start);
	signer->is_location = signer->has_nameless_runtime && location;
	if (signer->is_location) {
		signer->terms[signer->term_count++] = location;
		explain(signer, start, "left out with its callers, as the panic's place says more",
			NULL);
		return;
	}
	choose_callers(signer, start);
	if (!signer->term_count)
		choose_last_resort(signer, start);
}

static const char *compose_text(struct signer *signer)
{
	struct cw_arena *arena = &signer->arena;
	const char *detail =
		signer->is_location ? NULL : cw_stable_detail(arena, &signer->report->crash);
	const char *program = signer->report->process.name;
	const char *text =
		detail ? cw_arena_printf(arena, "%s (%s)", signer->kind, detail) : signer->kind;

	if (!signer->term_count && program && text)
		return cw_arena_printf(arena, "%s somewhere in %s", text, program);
	for (size_t i = 0; i < signer->term_count && !cw_out_of_memory(); i++) {
		const char *joint = signer->is_cycle ? ", " : " < ";
		text = cw_arena_printf(arena, "%s%s%s", text, i ? joint : " in ", signer->terms[i]);
	}
	return text;
}

/* FNV-1a's last bytes barely reach its top bits, so the halves are mixed. */
static const char *identify(struct cw_arena *arena, const char *text)
{
	const uint8_t version = CW_SIGNATURE_VERSION;
	uint64_t hash = cw_hash(cw_hash(CW_HASH_SEED, &version, 1), text, strlen(text));

	return cw_arena_printf(arena, "%012" PRIx64, (hash ^ hash << 32) >> 16);
}

static bool sign(struct signer *signer)
{
	struct cw_report *report = signer->report;
	const struct cw_report_thread *thread = cw_report_crashed_thread(report);
	struct cw_signature *signature = &report->signature;

	if (thread) {
		signer->frames = thread->frames.items;
		signer->count = thread->frames.count;
	}
	if (report->crash.origin_frame < signer->count)
		signer->origin = report->crash.origin_frame;
	signer->kind = cw_stable_kind(&signer->arena, &report->crash);
	if (!signer->kind)
		return false;
	signer->is_overflow = strcmp(signer->kind, "stack-overflow") == 0;
	choose_terms(signer);

	const char *text = compose_text(signer);
	if (cw_out_of_memory())
		return false;
	signature->version = CW_SIGNATURE_VERSION;
	signature->text = cw_arena_strdup(&report->arena, text);
	signature->id = identify(&report->arena, text);
	if (signer->explanation.count) {
		signature->explanation.count = signer->explanation.count;
		signature->explanation.items =
			cw_arena_copy(&report->arena, signer->explanation.items,
				      signer->explanation.count, sizeof(const char *));
	}
	return !cw_out_of_memory();
}

bool cw_sign(struct cw_report *report, const struct cw_trace_options *options,
	     struct cw_error *error)
{
	struct signer signer = { .report = report, .explain = options->explain_signature };
	bool done = cw_signature_rules_load(&signer.rules, CW_VERSION1_RULES, options->rule_files,
					    options->rule_file_count, error);

	report->signature = (struct cw_signature){ 0 };
	if (done && cw_has_crashed(&report->crash) && !sign(&signer)) {
		report->signature = (struct cw_signature){ 0 };
		done = cw_fail_memory(error);
	}
	cw_vector_deinit(&signer.explanation);
	cw_map_deinit(&signer.matches);
	cw_signature_rules_deinit(&signer.rules);
	cw_arena_deinit(&signer.arena);
	return done;
}

static bool is_named_by_signature(const struct cw_report *report, const struct cw_site *site)
{
	CW_SCOPED_ARENA(arena);
	const char *name = cw_stable_name(&arena, site);
	const char *terms = report->signature.text ? strstr(report->signature.text, " in ") : NULL;

	if (!name || !*name || !terms)
		return false;
	for (const char *at = terms + strlen(" in "); (at = strstr(at, name)); at++)
		if (at[-1] == ' ' && strchr(" ,", at[strlen(name)]))
			return true;
	return false;
}

const struct cw_frame *cw_signature_frame(const struct cw_report *report)
{
	const struct cw_report_thread *thread = cw_report_crashed_thread(report);

	for (size_t i = report->crash.origin_frame; thread && i < thread->frames.count; i++)
		if (is_named_by_signature(report, thread->frames.items[i].site))
			return &thread->frames.items[i];
	return NULL;
}
