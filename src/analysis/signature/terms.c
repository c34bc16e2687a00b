#include "analysis/signature/terms.h"

#include "analysis/signature/signature.h"
#include "base/text.h"

#include <inttypes.h>
#include <string.h>

enum {
	MAX_NAME = 400,
	MAX_DETAIL = 120,
};

/* Past the bracket that closes the one at `at`. */
static const char *skip_group(const char *at, char close)
{
	char open = *at;

	for (size_t depth = 0; *at; at++) {
		depth += *at == open;
		if (*at == close && at[-1] != '-' && --depth == 0)
			return at + 1;
	}
	return at;
}

/* The length of "operator<<" or the like at `at`, whose brackets open nothing; otherwise 0. */
static size_t operator_length(const char *at)
{
	const size_t length = strlen("operator");

	if (!cw_starts_with(at, "operator"))
		return 0;
	if (cw_starts_with(at + length, "()"))
		return length + 2;
	return length + strspn(at + length, "<>=-[]");
}

static bool is_lambda(const char *scope)
{
	return cw_starts_with(scope, "{lambda") || cw_starts_with(scope, "<lambda") ||
	       cw_starts_with(scope, "'lambda") || cw_starts_with(scope, "$_") ||
	       cw_starts_with(scope, "(anonymous class)") || cw_starts_with(scope, "{unnamed") ||
	       cw_starts_with(scope, "{closure") || cw_starts_with(scope, "{{closure");
}

/* Past whatever at `at` is left out of a name. Rust's "<Type as Trait>" is no argument list. */
static const char *skip_noise(const char *at, bool starts_scope)
{
	static const char *const hidden_scopes[] = { "(anonymous namespace)::", "__cxx11::",
						     "__1::", "__fs::" };

	for (size_t i = 0; starts_scope && i < CW_COUNT(hidden_scopes); i++)
		if (cw_starts_with(at, hidden_scopes[i]))
			return at + strlen(hidden_scopes[i]);
	if (cw_starts_with(at, "::<") && !is_lambda(at + 2) && !cw_starts_with(at, "::<impl "))
		return skip_group(at + 2, '>');
	if (cw_starts_with(at, " <"))
		return at + 1;
	if (*at == '<' && !starts_scope)
		return skip_group(at, '>');
	if (*at == '(' && !starts_scope)
		return skip_group(at, ')');
	if (*at == '[')
		return skip_group(at, ']');
	if (cw_starts_with(at, " const::"))
		return at + strlen(" const");
	return at;
}

/* Rust's newer mangling writes "<Type>::method" for the older one's "Type::method". */
static const char *without_type_brackets(struct cw_arena *arena, const char *name)
{
	const char *end = name && *name == '<' ? strstr(name, ">::") : NULL;

	if (!end || strstr(name, " as "))
		return name;
	return cw_arena_printf(arena, "%.*s%s", (int)(end - name - 1), name + 1, end + 1);
}

static const char *stable_name(struct cw_arena *arena, const char *function)
{
	if (!function || (!strpbrk(function, "<([{$':") && strlen(function) <= MAX_NAME))
		return function;

	char name[MAX_NAME + sizeof("{lambda}")];
	size_t length = 0;
	for (const char *at = function; *at && length < MAX_NAME;) {
		bool starts_scope = !length || name[length - 1] == ':' || name[length - 1] == '.';
		if (starts_scope && is_lambda(at)) {
			length = (size_t)(stpcpy(name + length, "{lambda}") - name);
			break;
		}
		const char *next = skip_noise(at, starts_scope);
		if (next == at) {
			size_t step = starts_scope ? operator_length(at) : 0;
			step = CW_MIN(CW_MAX(step, 1), MAX_NAME - length);
			memcpy(name + length, at, step);
			length += step;
			next += step;
		}
		at = next;
	}
	return length ? without_type_brackets(arena, cw_arena_strndup(arena, name, length))
		      : function;
}

const char *cw_stable_name(struct cw_arena *arena, const struct cw_site *site)
{
	if (site->function || !site->module)
		return stable_name(arena, site->function);
	return cw_arena_printf(arena, "%s+0x%" PRIx64, site->module, site->offset);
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

const char *cw_stable_kind(struct cw_arena *arena, const struct cw_crash *crash)
{
	const char *signal = crash->signal_name ? crash->signal_name : "signal";
	const char *name = cw_crash_name(crash);
	enum cw_crash_kind kind = crash->kind;

	if (cw_crash_kind_has(kind, CW_IS_MEMORY_ERROR) ||
	    (!name && (strcmp(signal, "SIGSEGV") == 0 || strcmp(signal, "SIGBUS") == 0)))
		return "memory-error";
	if (kind == CW_CRASH_SANITIZER && crash->message &&
	    strstr(crash->message, "AddressSanitizer"))
		return "memory-error";
	if (kind == CW_CRASH_BAD_RETURN)
		return cw_crash_kind_name(CW_CRASH_STACK_SMASHING);
	if (strcmp(signal, "SIGABRT") == 0 &&
	    (!name || kind == CW_CRASH_RAISED_SIGNAL || kind == CW_CRASH_SIGNAL))
		return cw_crash_kind_name(CW_CRASH_ABORT);
	if (crash->signal_name && cw_crash_kind_has(kind, CW_IS_BARE_SIGNAL))
		return cw_arena_printf(arena, "%s %s", name, signal);
	return name ? name : signal;
}

/* What lies between the first `before` and the last `after` on that line. */
static const char *between(struct cw_arena *arena, const char *text, const char *before,
			   const char *after)
{
	const char *start = strstr(text, before), *end = NULL;

	if (!start)
		return NULL;
	start += strlen(before);
	const char *line_end = strchrnul(start, '\n');
	for (const char *at = start; (at = strstr(at, after)) && at < line_end; at++)
		end = at;
	return end ? cw_arena_strndup(arena, start, (size_t)(end - start)) : NULL;
}

static const char *asserted_expression(struct cw_arena *arena, const char *message)
{
	/* GLib's wording, and since glibc 2.37 that of the library's own assertions. */
	static const char label[] = ": assertion failed: ";
	const char *expression = between(arena, message, "Assertion `", "' failed");
	const char *labelled = strstr(message, label);

	return expression || !labelled ? expression : labelled + strlen(label);
}

/* The message is the type, then ": " and what() if the exception has that. */
static const char *exception_type(struct cw_arena *arena, const char *message)
{
	const char *end = strstr(message, ": ");
	size_t length = end ? (size_t)(end - message) : strlen(message);

	return stable_name(arena, cw_arena_strndup(arena, message, length));
}

const char *cw_panic_place(const struct cw_crash *crash)
{
	if (!crash->summary || !cw_starts_with(crash->summary, CW_RUST_PANIC_AT))
		return NULL;
	return basename(crash->summary + strlen(CW_RUST_PANIC_AT));
}

const char *cw_stable_detail(struct cw_arena *arena, const struct cw_crash *crash)
{
	const char *detail = NULL, *place = cw_panic_place(crash);

	/* The file tells apart panics that inlining has put in one function. Lines move. */
	if (place)
		return cw_arena_strndup(arena, place, CW_MIN(strcspn(place, ":"), MAX_DETAIL));
	if (!crash->message)
		return NULL;
	if (crash->kind == CW_CRASH_ASSERTION)
		detail = asserted_expression(arena, crash->message);
	else if (crash->kind == CW_CRASH_UNCAUGHT_EXCEPTION)
		detail = exception_type(arena, crash->message);
	return cw_arena_strndup(arena, detail, MAX_DETAIL);
}
