#include "analysis/signature/choose.h"

#include "analysis/interpreted.h"
#include "analysis/signature/ownership.h"
#include "analysis/signature/terms.h"
#include "base/text.h"
#include "modules/module.h"
#include "runtimes/roles.h"

#include <ctype.h>
#include <inttypes.h>

enum {
	REPORTER_REACH = 96, /* frames, inlined ones included */
	MIN_PREFIX = 2,
	START_FRAMES = 2, /* of a C library, beneath a thread's entry */
};

enum provenance {
	UNUSABLE, /* doubtful, a trampoline, or nameless in no module */
	RUNTIME,
	LIBRARY,
	OWN,
};

static const struct cw_site *site_at(const struct cw_signer *signer, size_t index)
{
	return signer->frames[index].site;
}

/* A user's rule overrides the evidence. */
static enum provenance provenance_of(struct cw_signer *signer, size_t index)
{
	const struct cw_site *site = site_at(signer, index);
	const struct cw_rule_match *match = cw_match_frame(signer, index);
	bool is_users = match->pattern && match->pattern->rule->file;

	if (cw_is_trampoline(&signer->frames[index]))
		return RUNTIME;
	if (signer->frames[index].doubtful || site->is_signal_trampoline || !match->name)
		return UNUSABLE;
	if (cw_is_runtime_match(match) || cw_has_role(cw_runtimes, match->name, CW_ROLE_START_UP) ||
	    cw_is_inlined_scope(site))
		return RUNTIME;
	if (is_users && (match->action == CW_RULE_KEEP || match->action == CW_RULE_LIBRARY))
		return match->action == CW_RULE_KEEP ? OWN : LIBRARY;
	if (site->is_own)
		return OWN;
	return match->action == CW_RULE_ROOT ? RUNTIME : LIBRARY;
}

static bool is_in_program(const struct cw_signer *signer, const struct cw_site *site)
{
	return cw_is_main_module(signer->report, cw_module_of(signer->report, site));
}

static void explain_skip(struct cw_signer *signer, size_t index)
{
	const struct cw_rule_match *match = cw_match_frame(signer, index);
	const char *fate = "skipped, as it is not the program's own";

	if (signer->frames[index].doubtful)
		fate = "skipped, as the frame is doubtful";
	else if (!match->name)
		fate = "skipped, as it is in no module";
	else if (cw_is_runtime_match(match))
		fate = "skipped";
	else if (site_at(signer, index)->is_signal_trampoline)
		fate = "skipped, as it only returns from a signal handler";
	cw_explain_frame(signer, index, fate,
			 match->action >= CW_RULE_LIBRARY ? match->pattern : NULL);
}

static void weaken(struct cw_signer *signer, size_t index, const char *reason)
{
	signer->is_weak = true;
	cw_explain_frame(signer, index, reason, NULL);
}

/* A macro that makes names from a counter, as for tests, makes the same ones in each file. */
static bool is_counted_name(const char *name)
{
	const char *number = strrchr(name, '_');

	return number && number[1] && !number[1 + strspn(number + 1, "0123456789")] &&
	       !strpbrk(name, "abcdefghijklmnopqrstuvwxyz");
}

static const char *term_for(struct cw_signer *signer, size_t index)
{
	const struct cw_site *site = site_at(signer, index);
	const char *term = cw_function_term(&signer->arena, site);

	/* The mere chance of a twin does not weaken a signature that has a sure own frame already.
	 */
	if (term && site->is_own && cw_is_unsure_term(&signer->arena, site) &&
	    (site->twins.count || index <= signer->decisive))
		weaken(signer, index, "makes it weak, as functions with the same code were folded");
	if (!term || !site->file || (site->kind != CW_FRAME_INTERPRETED && !is_counted_name(term)))
		return term;
	/* Such code came from a command line or a string, and all of it has one name. */
	if (*site->file == '<' && *term == '<' && site->is_own)
		weaken(signer, index, "makes it weak, as it is in no file");
	return cw_arena_printf(&signer->arena, "%s (%s)", term, basename(site->file));
}

static const char *own_term(struct cw_signer *signer, size_t index)
{
	const struct cw_site *site = site_at(signer, index);
	const char *term = term_for(signer, index);

	/* A thread that waits, or a stack that runs out, has no one line to go by. */
	if (!term || signer->is_waiting || signer->is_overflow ||
	    !cw_is_numbered(&signer->arena, site))
		return term;
	if (site->source_hash)
		return cw_arena_printf(&signer->arena, "%s #%08" PRIx32, term, site->source_hash);
	weaken(signer, index, "makes it weak, as no source tells it from others of its name");
	return term;
}

static void add_term(struct cw_signer *signer, const char *term)
{
	if (term && signer->term_count < CW_MAX_TERMS)
		signer->terms[signer->term_count++] = term;
}

/*
 * The first frame beyond those that only report the failure. A library's function that never
 * returns is one of them, unless the program's code runs inside it.
 */
static size_t skip_reporters(struct cw_signer *signer, size_t start)
{
	size_t end = CW_MIN(start + REPORTER_REACH, signer->count), beyond = start;
	bool met_own = false;

	for (size_t i = start; i < end && !signer->frames[i].gap; i++) {
		const struct cw_site *site = site_at(signer, i);
		/* An inlined accessor seems never to return if its arguments are known to be bad.
		 */
		if (!site->is_own && (!site->is_noreturn || site->kind == CW_FRAME_INLINED))
			continue;

		const struct cw_rule_match *match = cw_match_frame(signer, i);
		if (match->pattern && match->pattern->rule->file && match->action <= CW_RULE_ROOT)
			break;
		bool reports = site->is_own ? site->is_reporter && site->is_noreturn : !met_own;
		met_own = !reports && (met_own || site->is_own);
		if (reports)
			beyond = i + 1;
	}
	return beyond;
}

static bool is_jump_target(const struct cw_signer *signer, size_t index)
{
	enum cw_crash_kind kind = signer->report->crash.kind;

	return index == signer->origin &&
	       (kind == CW_CRASH_NULL_CALL || kind == CW_CRASH_BAD_JUMP ||
		kind == CW_CRASH_BAD_RETURN || kind == CW_CRASH_UNLOADED_CODE);
}

/* Where the first own frame is, or else where the frames that can be trusted end. */
static size_t find_own(struct cw_signer *signer, size_t start, bool *found)
{
	bool is_all_runtime = true;
	size_t i = start;

	for (*found = false; i < signer->count; i++) {
		const struct cw_frame *frame = &signer->frames[i];
		enum provenance provenance = provenance_of(signer, i);

		if (frame->gap && !is_all_runtime) {
			cw_explain_frame(signer, i, "left out, as frames before it are lost", NULL);
			break;
		}
		if (frame->gap)
			weaken(signer, i, "makes it weak, as frames before it are lost");
		*found = provenance == OWN;
		if (*found)
			break;

		bool is_generated = !cw_match_frame(signer, i)->name && !frame->doubtful &&
				    !frame->is_plumbing && !frame->site->is_signal_trampoline &&
				    !is_jump_target(signer, i);
		if (is_generated && !signer->is_weak)
			weaken(signer, i, "makes it weak, as it is code with no name or module");
		is_all_runtime &= provenance != LIBRARY && !is_generated;
	}
	return i;
}

static bool is_named_library_frame(struct cw_signer *signer, size_t index)
{
	return provenance_of(signer, index) == LIBRARY && site_at(signer, index)->function &&
	       !signer->frames[index].is_plumbing;
}

/* The frame by which the program called the library; `end` if none has a name. */
static size_t find_entry(struct cw_signer *signer, size_t start, size_t end)
{
	bool is_interpreted = site_at(signer, end)->kind == CW_FRAME_INTERPRETED;

	for (size_t i = end; i-- > start;)
		if (is_named_library_frame(signer, i) &&
		    (!is_interpreted || site_at(signer, i)->kind == CW_FRAME_INTERPRETED))
			return i;
	return end;
}

/* How many functions name the place in a library, beside the way into it. */
static unsigned place_length(struct cw_signer *signer, size_t index, bool has_own)
{
	const struct cw_site *site = site_at(signer, index);
	bool is_shared = !is_in_program(signer, site);

	/* A stack runs out at any point of a recursion. */
	if (signer->is_overflow)
		return !has_own;
	/* An archive, or a library that was built here, may be what is being tested. */
	if (!has_own || (!is_shared && !site->file) ||
	    (is_shared && site->file && *site->file == '/' &&
	     !cw_is_foreign_source(signer, site->file)))
		return 2;
	/* Where a library is compiled with the program, each build inlines other reporters. */
	return is_shared || signer->report->crash.has_address;
}

static void use_place(struct cw_signer *signer, size_t index, const char *fate)
{
	const char *term = term_for(signer, index);

	for (size_t i = 0; i < signer->term_count; i++)
		if (cw_same_text(signer->terms[i], term))
			return;
	add_term(signer, term);
	cw_explain_frame(signer, index, fate, NULL);
}

/* An offset would change with each of the library's updates, and so would its file's suffix. */
static void use_library_name(struct cw_signer *signer, size_t index)
{
	const struct cw_site *site = site_at(signer, index);

	if (!site->module || signer->frames[index].is_plumbing || is_in_program(signer, site))
		return;
	add_term(signer,
		 cw_arena_strndup(&signer->arena, site->module, strcspn(site->module, ".")));
	cw_explain_frame(signer, index, "used by its library's name, as it has none itself", NULL);
}

/* Beneath an interpreted program, the interpreter's own functions differ with each build of it. */
static bool may_be_place(struct cw_signer *signer, size_t index, size_t end, bool has_own)
{
	const struct cw_site *site = site_at(signer, index);

	return provenance_of(signer, index) == LIBRARY &&
	       !(has_own && site_at(signer, end)->kind == CW_FRAME_INTERPRETED &&
		 site->kind != CW_FRAME_INTERPRETED &&
		 cw_is_interpreters_module(cw_module_of(signer->report, site)));
}

/* Where in a library it died, and how the program got in there. */
static void choose_place(struct cw_signer *signer, size_t start, size_t end, bool has_own)
{
	size_t first = start, entry = has_own ? find_entry(signer, start, end) : end;

	while (first < end && !may_be_place(signer, first, end, has_own))
		explain_skip(signer, first++);
	if (first == end)
		return;

	unsigned wanted = place_length(signer, first, has_own);
	for (size_t i = first; i < end; i++) {
		bool is_first_library =
			cw_same_text(site_at(signer, i)->module, site_at(signer, first)->module);

		if (i == entry) {
			if (!is_first_library && !signer->term_count && wanted)
				use_library_name(signer, first);
			use_place(signer, i, "used, as the program's way into a library");
		} else if (signer->term_count < wanted && is_first_library &&
			   is_named_library_frame(signer, i)) {
			use_place(signer, i, "used, as the place in a library");
		} else {
			explain_skip(signer, i);
		}
	}
	if (!signer->term_count)
		use_library_name(signer, first);
}

/* The own frames that have been taken. */
struct chain {
	unsigned weight, count;
	bool has_returning;   /* one that is more than a way to abort */
	size_t relay;         /* the frame that it must get beyond, plus 1; 0 once it has */
	bool has_clear_owner; /* one with source, or in the program itself */
	bool is_in_archive, has_left_archive; /* as far as names tell */
	size_t last;
};

static bool is_smashed(const struct cw_signer *signer)
{
	return strcmp(signer->kind, "stack-smashing") == 0;
}

static unsigned weigh(struct cw_signer *signer, size_t index, const struct chain *chain)
{
	if (!site_at(signer, index)->function)
		return signer->has_nameless_runtime || cw_is_static_program(signer->report)
			       ? CW_STRIPPED_WEIGHT
			       : CW_UNNAMED_WEIGHT;
	/* The function that owns the buffer; whether its caller survives depends on the data. */
	if (is_smashed(signer) || chain->count + 1 >= CW_MAX_NAMED_TERMS)
		return CW_FULL_WEIGHT;
	return cw_match_frame(signer, index)->action == CW_RULE_HELPER ? 0 : CW_NAMED_WEIGHT;
}

static void use_own(struct cw_signer *signer, size_t index, struct chain *chain)
{
	const struct cw_site *site = site_at(signer, index);
	const struct cw_rule_match *match = cw_match_frame(signer, index);
	unsigned weight = weigh(signer, index, chain);

	if (!site->function)
		cw_explain_frame(signer, index, "used by module and offset, as it has no name",
				 NULL);
	else
		cw_explain_frame(signer, index, weight ? "used" : "used, but not counted",
				 weight && match->action == CW_RULE_HELPER ? NULL : match->pattern);
	if (!chain->count || (!chain->has_returning && !site->is_noreturn))
		signer->decisive = index;
	add_term(signer, own_term(signer, index));
	if (index >= chain->relay && chain->relay) {
		signer->decisive = index;
		chain->relay = 0;
	}
	chain->count++;
	chain->weight += weight;
	chain->has_returning |= !site->is_noreturn;
	chain->has_clear_owner |= site->file || is_in_program(signer, site) || is_smashed(signer) ||
				  !signer->report->process.exe;
	chain->last = index;
}

/* Every program has a main, so alone it needs its file's name to tell it from the others. */
static void use_root(struct cw_signer *signer, size_t index)
{
	const struct cw_site *site = site_at(signer, index);
	const char *file = site->file ? basename(site->file) : site->module;
	const char *term = cw_function_term(&signer->arena, site);

	add_term(signer,
		 cw_arena_printf(&signer->arena, "%s (%s)", term ? term : "?", file ? file : "?"));
	cw_explain_frame(signer, index, "used with its file, as a program or thread starts here",
			 cw_match_frame(signer, index)->pattern);
}

/*
 * The runtime alone lies beneath it, down to the stack's base. A function that a thread class
 * calls is often called directly too, unless it is a lambda; and a test is more than an entry.
 */
static bool is_thread_entry(struct cw_signer *signer, size_t index)
{
	const struct cw_rule_match *match = cw_match_frame(signer, index);

	if (!signer->is_whole || index + 1 == signer->count || !site_at(signer, index)->function ||
	    (match->pattern && match->action == CW_RULE_KEEP))
		return false;
	if (signer->count - index > START_FRAMES + 1 && !strstr(match->name, "{lambda}"))
		return false;
	for (size_t i = index + 1; i < signer->count; i++)
		if (signer->frames[i].gap || provenance_of(signer, i) != RUNTIME)
			return false;
	return true;
}

/* Past the outermost reporter that can return. It may be no machinery, so its callees stay. */
static size_t find_relay(struct cw_signer *signer, size_t first)
{
	size_t beyond = 0;

	for (size_t i = first; i < CW_MIN(first + REPORTER_REACH, signer->count); i++)
		if (site_at(signer, i)->is_reporter && !site_at(signer, i)->is_noreturn &&
		    provenance_of(signer, i) == OWN)
			beyond = i + 1;
	return beyond;
}

/* With no source, only a prefix such as "png" or "sqlite" shows the functions of an archive. */
static bool have_same_prefix(struct cw_signer *signer, size_t left, size_t right)
{
	static const char letters[] = "abcdefghijklmnopqrstuvwxyz";
	const struct cw_site *one = site_at(signer, left), *other = site_at(signer, right);

	if (left == right || one->file || other->file || !one->function || !other->function ||
	    !is_in_program(signer, one) || !is_in_program(signer, other))
		return false;

	size_t length = strspn(one->function, letters);
	return length >= MIN_PREFIX && length == strspn(other->function, letters) &&
	       strncmp(one->function, other->function, length) == 0;
}

/* Returns the last frame that it looked at. */
static size_t choose_own(struct cw_signer *signer, size_t first, unsigned full_weight)
{
	struct chain chain = { .relay = find_relay(signer, first) };
	bool has_place = signer->term_count;
	size_t i = first;

	signer->decisive = first;
	for (; i < signer->count && signer->term_count < CW_MAX_TERMS; i++) {
		const struct cw_rule_match *match = cw_match_frame(signer, i);
		bool is_full = chain.weight >= full_weight && chain.has_returning && !chain.relay;
		bool is_of_archive = is_full && !chain.has_left_archive && !is_smashed(signer) &&
				     have_same_prefix(signer, chain.last, i);

		chain.is_in_archive |= is_of_archive;
		if (is_full && chain.has_clear_owner && !chain.is_in_archive)
			break;
		if (i > first && signer->frames[i].gap) {
			cw_explain_frame(signer, i, "left out, as frames before it are lost", NULL);
			break;
		}
		if (provenance_of(signer, i) != OWN) {
			explain_skip(signer, i);
			continue;
		}
		/* A library with no source may be anyone's, so its caller is needed too. */
		if (is_of_archive ||
		    (is_full && !chain.is_in_archive &&
		     cw_same_text(site_at(signer, i)->module, site_at(signer, chain.last)->module)))
			continue;
		if (match->action == CW_RULE_ROOT && !chain.count) {
			use_root(signer, i);
			return i;
		}
		/* A helper that calls a library needs a thread's closure no more than it does main.
		 */
		bool can_end = chain.weight ||
			       (chain.count && has_place && strstr(match->name, "{lambda}"));
		if (match->action == CW_RULE_ROOT || (can_end && is_thread_entry(signer, i))) {
			cw_explain_frame(signer, i, "left out, as a program or thread starts here",
					 match->action == CW_RULE_ROOT ? match->pattern : NULL);
			break;
		}
		chain.is_in_archive =
			!is_full && chain.count && have_same_prefix(signer, chain.last, i);
		chain.has_left_archive |= is_full;
		use_own(signer, i, &chain);
		chain.has_clear_owner |= is_full;

		size_t outermost = cw_outermost_call(signer, i);
		if (outermost > i)
			cw_explain_frame(signer, outermost,
					 "skipped with the frames between, as recursion", NULL);
		i = outermost;
	}
	return i - 1;
}

/* The stack runs out at any point of a cycle, so its functions are taken as a set. */
static bool choose_cycle(struct cw_signer *signer)
{
	size_t end;
	uint64_t enough = cw_count_rounds(signer, &end);

	for (size_t i = signer->origin; i < end; i++) {
		struct cw_rule_match *match = cw_match_frame(signer, i);
		if (match->rounds < enough || provenance_of(signer, i) != OWN)
			continue;
		cw_explain_frame(signer, i, "used, as part of the cycle that overflowed the stack",
				 NULL);
		cw_add_to_set(signer, term_for(signer, i));
		match->rounds = 0;
	}
	return signer->is_set;
}

/* With nothing else to go by, the runtime's function is better than nothing. */
static void choose_last_resort(struct cw_signer *signer, size_t start, size_t end)
{
	for (size_t i = start - (start > signer->origin); i < end; i++) {
		const struct cw_site *site = site_at(signer, i);
		if (signer->frames[i].gap && i >= start)
			return;
		if (provenance_of(signer, i) == UNUSABLE || !site->function ||
		    (i > signer->origin &&
		     cw_has_role(cw_runtimes, site->function, CW_ROLE_START_UP)))
			continue;
		use_place(signer, i, "used after all, as no other frame is usable");
		return;
	}
}

static void check_files(struct cw_signer *signer, size_t start, size_t last)
{
	for (size_t i = start; i <= last && i < signer->count && !signer->is_weak; i++) {
		const struct cw_site *site = site_at(signer, i);
		if (site->function || cw_is_runtime_match(cw_match_frame(signer, i)))
			continue;

		const struct cw_report_module *module = cw_module_of(signer->report, site);
		const char *status = module ? module->status : NULL;
		if (cw_same_text(status, cw_module_status_name(CW_MODULE_MISSING)) ||
		    cw_same_text(status, cw_module_status_name(CW_MODULE_MISMATCH)))
			weaken(signer, i, "makes it weak, as its file is missing");
	}
}

bool cw_is_foreign_source(struct cw_signer *signer, const char *path)
{
	const struct cw_site site = { .file = path };
	struct cw_rule_query query = { .site = &site, .actions = ~0U };
	const struct cw_rule_pattern *pattern = cw_signature_rules_match(signer->rules, &query);

	return pattern && pattern->rule->action >= CW_RULE_LIBRARY;
}

/* A stripped program's panic says where it was raised, and that outlasts any offset. */
static bool choose_location(struct cw_signer *signer, size_t start)
{
	struct cw_crash_details details =
		cw_read_crash_details(&signer->arena, &signer->report->crash);

	signer->is_location = signer->has_nameless_runtime && details.path &&
			      !cw_is_foreign_source(signer, details.path);
	if (!signer->is_location)
		return false;
	add_term(signer, details.location);
	cw_explain_frame(signer, start, "left out with its callers, as the panic's place says more",
			 NULL);
	return true;
}

/* Two reporters that main calls would otherwise give one signature. */
static bool needs_reporter(struct cw_signer *signer, size_t reporter, size_t own, bool has_own)
{
	return provenance_of(signer, reporter) == OWN &&
	       (!has_own || cw_match_frame(signer, own)->action == CW_RULE_ROOT);
}

/*
 * A library's panic says in which file it was raised, and that outlasts the inlined calls, which
 * are lost where a compiler merges two. The package is named without its version.
 */
static bool choose_panic_file(struct cw_signer *signer, size_t start)
{
	const char *path = cw_read_crash_details(&signer->arena, &signer->report->crash).path;
	const struct cw_site site = { .file = path };
	struct cw_rule_query query = { .site = &site, .actions = ~0U };
	const struct cw_rule_pattern *pattern =
		path ? cw_signature_rules_match(signer->rules, &query) : NULL;
	const char *sources = NULL;

	if (!pattern || pattern->rule->action != CW_RULE_LIBRARY)
		return false;
	for (const char *at = path; (at = strstr(at, "/src/")); at++)
		sources = at;
	if (!sources)
		return false;

	const char *package = sources, *end;
	while (package > path && package[-1] != '/')
		package--;
	for (end = package; end < sources && !(*end == '-' && isdigit((unsigned char)end[1]));)
		end++;
	add_term(signer, cw_arena_printf(&signer->arena, "%.*s%s", (int)(end - package), package,
					 sources + strlen("/src")));
	if (start < signer->count)
		cw_explain_frame(signer, start,
				 "left out if it is a library's, as the panic names the file",
				 NULL);
	return true;
}

static bool is_named_for_tests(struct cw_signer *signer, size_t index)
{
	struct cw_rule_query query = { .site = site_at(signer, index),
				       .name = cw_match_frame(signer, index)->name,
				       .actions = CW_BIT(CW_RULE_KEEP) };
	const struct cw_rule_pattern *pattern = cw_signature_rules_match(signer->rules, &query);

	return pattern && pattern->rule->subject == CW_SUBJECT_WORD;
}

/*
 * A callback that ends with a tail call leaves no frame. If only a driver of tests, main or a
 * thread's entry is left, that is the same for all callbacks.
 */
static void check_callbacks(struct cw_signer *signer, size_t start, size_t own)
{
	bool is_root = cw_match_frame(signer, own)->action == CW_RULE_ROOT;
	bool is_driven = is_root, calls_back = false;

	if (site_at(signer, own)->kind == CW_FRAME_INTERPRETED)
		return;
	for (size_t i = start; i < own; i++) {
		if (provenance_of(signer, i) != LIBRARY)
			continue;
		calls_back |= site_at(signer, i)->is_indirect_call;
		is_driven |=
			calls_back && site_at(signer, i)->function && is_named_for_tests(signer, i);
	}
	if (own > start && site_at(signer, own)->is_indirect_call &&
	    (is_root || is_thread_entry(signer, own)))
		is_driven = calls_back = true;
	if (is_driven && calls_back)
		weaken(signer, own, "makes it weak, as a callback may have left by a tail call");
}

void cw_choose_crash_terms(struct cw_signer *signer)
{
	if (signer->is_overflow && choose_cycle(signer)) {
		check_files(signer, signer->origin, signer->origin + 1);
		return;
	}

	size_t after_cuts = cw_skip_cuts(signer);
	signer->has_nameless_runtime = cw_meets_nameless_runtime(signer, after_cuts) &&
				       site_at(signer, after_cuts)->is_own;
	if (choose_location(signer, after_cuts))
		return;

	size_t start = skip_reporters(signer, after_cuts);
	for (size_t i = after_cuts; signer->explains && i < start; i++)
		cw_explain_frame(signer, i,
				 i + 1 < start ? "skipped with its caller, which never returns"
					       : "skipped, as it never returns and only reports",
				 NULL);

	bool has_own;
	size_t own = find_own(signer, start, &has_own), last = own;
	bool shows_reporter = start > after_cuts && needs_reporter(signer, start - 1, own, has_own);
	if (shows_reporter)
		use_place(signer, start - 1, "used after all, as it has no caller to go by");
	else if (!has_own || !choose_panic_file(signer, start))
		choose_place(signer, start, own, has_own);
	if (has_own)
		check_callbacks(signer, start, own);
	if (has_own)
		last = choose_own(signer, own, CW_FULL_WEIGHT);
	else
		signer->is_weak = true;
	if (shows_reporter)
		signer->decisive = start - 1;
	if (!signer->term_count)
		choose_last_resort(signer, start, own);
	check_files(signer, start, last);
}

void cw_choose_waiting_terms(struct cw_signer *signer)
{
	bool has_own;
	size_t own = find_own(signer, 0, &has_own);

	signer->is_waiting = true;
	signer->is_weak |= !has_own;
	if (has_own)
		check_files(signer, 0, choose_own(signer, own, CW_NAMED_WEIGHT));
}
