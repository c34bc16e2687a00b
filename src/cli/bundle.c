#include "analysis/passes.h"
#include "cli/output/output.h"
#include "cli/terminal.h"
#include "service/store/store.h"
#include "tasks/bundle/archive.h"
#include "tasks/bundle/packages.h"
#include "tasks/bundle/redact.h"
#include "tasks/report_input.h"

#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
	OUTPUT,
	FULL,
	NO_MESSAGE,
	STORE,
};

static const struct cw_flag flags[] = {
	[OUTPUT] = { "output", 'o', "FILE", "Write here: NAME.tar.xz, .tar.gz or .zip" },
	[FULL] = { "full", 0, NULL, "Keep the stacks and registers as they were" },
	[NO_MESSAGE] = { "no-message", 0, NULL, "Leave out the program's crash message" },
	[STORE] = { "store", 0, "DIR", CW_STORE_FLAG_HELP },
	{ NULL },
};

/* What a bundle is made from: a dump, a saved report, or both. */
struct crash {
	struct cw_dump *dump;
	struct cw_analysis analysis;
	struct cw_report *saved;
};

/* The stored report is the one to send: it was made from the very files that ran. */
static bool load_stored(const struct cw_invocation *invocation, struct crash *crash,
			struct cw_error *error)
{
	CW_SCOPED_STORE_VIEW(view);
	struct cw_stored_crash stored;

	if (!cw_store_view(cw_own_flag(invocation, STORE), &view, error))
		return false;
	if (!cw_store_find(&view, invocation->operands[0], &stored))
		return cw_fail(error, CW_USAGE,
			       "no such file or stored crash; see 'corewalk list'");
	/* What another user's crash names must not be opened with root's rights. */
	if (stored.owner->uid != geteuid())
		return cw_fail(error, CW_USAGE,
			       "this crash is another user's: bundle it as that user");
	if (!cw_store_load_report(stored.report_path, &crash->saved, error))
		return false;
	return !stored.dump_path ||
	       (cw_load_dump(stored.dump_path, &invocation->load, &crash->dump, error) &&
		cw_analyze(crash->dump, &invocation->trace, &crash->analysis, error));
}

static bool load_crash(const struct cw_invocation *invocation, struct crash *crash,
		       struct cw_error *error)
{
	const char *path = invocation->operands[0];
	struct cw_load_options load = invocation->load;
	struct cw_input_request request = { .path = path,
					    .kinds = CW_INPUT_DUMP | CW_SAVED_JSON |
						     CW_SAVED_COREDUMPCTL,
					    .options = &load };
	CW_SCOPED_INPUT(input);

	/* Its reader could not tell a bundle of wrong bytes from a sound one. */
	load.refuse_corrupt = true;
	if (cw_own_flag(invocation, STORE) ||
	    (strcmp(path, "-") != 0 && !strchr(path, '/') && access(path, F_OK) != 0))
		return load_stored(invocation, crash, error);
	if (!cw_open_input(&request, &input, error))
		return false;
	if (input.kind != CW_INPUT_DUMP)
		return cw_report_on_input(&input, &invocation->trace, &crash->saved, error);
	crash->dump = input.dump;
	input.dump = NULL;
	return cw_analyze(crash->dump, &invocation->trace, &crash->analysis, error);
}

static void tell_contents(const struct cw_bundle *bundle, const struct cw_output *output)
{
	CW_SCOPED_ARENA(scratch);
	const char *const *sentences = cw_bundle_contents(bundle, &scratch);
	intmax_t size = cw_output_size(output);

	if (size >= 0)
		cw_complain("wrote %s, %jd bytes; it holds:", output->path, size);
	for (; sentences && *sentences; sentences++)
		cw_complain("  %s", *sentences);
}

/* A signature may quote it. */
static bool drop_message(const struct cw_invocation *invocation, struct cw_report *report,
			 struct cw_error *error)
{
	bool had_one = report->crash.message;

	report->crash.message = NULL;
	return !had_one || cw_sign(report, &invocation->trace, error);
}

static bool write_bundle(const struct cw_invocation *invocation, struct crash *crash,
			 struct cw_output *output, struct cw_error *error)
{
	struct cw_report *report = crash->saved ? crash->saved : crash->analysis.report;
	struct cw_bundle bundle = { .report = report,
				    .keeps_stacks = cw_own_flag(invocation, FULL) };

	if (cw_own_flag(invocation, NO_MESSAGE) && !drop_message(invocation, report, error))
		return false;
	cw_find_packages(report, invocation->trace.search.sysroot);
	bool done = cw_redact(report, crash->dump ? &crash->analysis : NULL, bundle.keeps_stacks,
			      &bundle.dump, error) &&
		    cw_write_bundle(output->stream, output->path, &bundle, error) &&
		    cw_output_commit(output, error);
	if (done)
		tell_contents(&bundle, output);
	cw_dump_destroy(bundle.dump);
	return done;
}

static int run(const struct cw_invocation *invocation)
{
	const char *input = invocation->operands[0];
	struct crash crash = { 0 };
	CW_SCOPED_OUTPUT(output);
	struct cw_error error;

	if (!cw_output_open(&output, invocation, cw_own_flag(invocation, OUTPUT), CW_OUTPUT_BUNDLE,
			    &error))
		return cw_complain("%s", error.message);

	bool done = load_crash(invocation, &crash, &error) &&
		    write_bundle(invocation, &crash, &output, &error);
	cw_analysis_deinit(&crash.analysis);
	cw_report_destroy(crash.saved);
	cw_dump_destroy(crash.dump);
	return done ? CW_EXIT_OK : cw_complain("%s: %s", input, error.message);
}

const struct cw_command cw_command_bundle = {
	.name = "bundle",
	.summary = "Pack a crash as one private attachment for a bug report",
	.usage = "[FLAGS] DUMP -o FILE\n[FLAGS] ID -o FILE",
	.description =
		"Packs a Markdown summary, the JSON report, a small minidump and a list of "
		"modules.\n"
		"It leaves out the environment, the command line, the heap and the names of user\n"
		"and host, blanks all but addresses in the stacks, and says what went in.\n"
		"'corewalk FILE' reads it back, with or without the binaries.",
	.examples = "corewalk bundle core -o crash.tar.xz\n"
		    "corewalk bundle core.zst --full -o crash.zip\n"
		    "corewalk bundle 5f1c09aa -o crash.tar.xz",
	.shared_flags = CW_FLAGS_SEARCH,
	.flags = flags,
	.min_operands = 1,
	.max_operands = 1,
	.run = run,
};
