/*
 * usage: failing-allocations STEP DUMP SYSROOT
 * Traces the dump again and again, failing one allocation each time: every STEP-th in turn. Each
 * trace must say that memory ran out, or give the same report as ever, or warn of what it lacks.
 */
#include "fuzz.h"

#include "fmt/report/json.h"
#include "fmt/report/text.h"
#include "tasks/report_input.h"

#include <errno.h>
#include <execinfo.h>
#include <jansson.h>
#include <stdatomic.h>
#include <string.h>
#include <unistd.h>

static atomic_long allocations;
static long doomed = -1;
static void *callers[8];
static int caller_count;

static bool is_doomed(void)
{
	if (allocations++ != doomed)
		return false;
	caller_count = backtrace(callers, CW_COUNT(callers));
	errno = ENOMEM;
	return true;
}

/* The linker sends the library's calls here, which leaves the sanitizers' allocator in place. */
#define WRAP(type, name, parameters, arguments, failure)                  \
	type __real_##name parameters;                                    \
	type __wrap_##name parameters;                                    \
	type __wrap_##name parameters                                     \
	{                                                                 \
		return is_doomed() ? (failure) : __real_##name arguments; \
	}

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types and lists
// clang-format off
WRAP(void *, malloc, (size_t size), (size), NULL)
WRAP(void *, calloc, (size_t count, size_t each), (count, each), NULL)
WRAP(void *, realloc, (void *old, size_t size), (old, size), NULL)
WRAP(void *, reallocarray, (void *old, size_t count, size_t each), (old, count, each), NULL)
WRAP(char *, strdup, (const char *text), (text), NULL)
WRAP(int, vasprintf, (char **ret, const char *format, va_list list), (ret, format, list), -1)
// clang-format on
// NOLINTEND(bugprone-macro-parentheses)

/* The report as JSON and as text, for the caller to free; NULL if memory ran out. */
static char *trace(const char *path, const struct cw_trace_options *options, size_t *ret_warnings)
{
	const struct cw_load_options load = { 0 };
	struct cw_report *report;
	struct cw_error error;
	char *text;
	size_t size;

	allocations = 0;
	cw_clear_out_of_memory();
	if (!cw_report_on_path(path, CW_SAVED_ANY, &load, options, &report, &error)) {
		if (error.code != CW_NO_MEMORY)
			fprintf(stderr, "allocation %ld: %s\n", doomed, error.message);
		EXPECT(error.code == CW_NO_MEMORY);
		return NULL;
	}

	FILE *out = open_memstream(&text, &size);
	EXPECT(out);
	bool is_written = cw_write_json(out, report) &&
			  cw_write_text(out, report, (struct cw_text_style){ 0 });
	EXPECT(fclose(out) == 0);
	*ret_warnings = report->warnings.list.count;
	cw_report_destroy(report);
	if (is_written)
		return text;
	free(text);
	return NULL;
}

int main(int argc, char **argv)
{
	EXPECT(argc == 4);
	json_set_alloc_funcs(malloc, free);

	const struct cw_trace_options options = { .search = { .sysroot = argv[3], .offline = true },
						  .symbols.cache = CW_CACHE_OFF,
						  .locals = true };
	size_t usual_warnings, warnings;
	char *expected = trace(argv[2], &options, &usual_warnings);
	long step = strtol(argv[1], NULL, 10), total = allocations;
	long refused = 0, unharmed = 0, warned = 0, wrong = 0;

	EXPECT(expected && step > 0);
	for (doomed = 0; doomed < total; doomed += step) {
		char *text = trace(argv[2], &options, &warnings);

		if (!text) {
			refused++;
		} else if (strcmp(text, expected) == 0) {
			unharmed++;
		} else if (warnings > usual_warnings) {
			warned++;
		} else {
			wrong++;
			fprintf(stderr, "allocation %ld: the report differs\n", doomed);
			backtrace_symbols_fd(callers, caller_count, STDERR_FILENO);
		}
		free(text);
	}
	printf("%ld refused, %ld unharmed, %ld warned, %ld wrong\n", refused, unharmed, warned,
	       wrong);
	free(expected);
	return wrong != 0;
}
