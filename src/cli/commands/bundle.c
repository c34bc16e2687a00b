#include "tasks/bundle/bundle.h"
#include "cli/output/output.h"
#include "cli/terminal.h"
#include "service/lookup.h"
#include "service/store/store.h"

#include <string.h>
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
	[STORE] = CW_STORE_FLAG,
	{ NULL },
};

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

static bool open_crash(const struct cw_invocation *invocation,
		       const struct cw_bundle_request *request, struct cw_input *crash,
		       struct cw_error *error)
{
	const char *name = invocation->operands[0], *store = cw_own_flag(invocation, STORE);

	if (store || (strcmp(name, "-") != 0 && !strchr(name, '/') && access(name, F_OK) != 0))
		return cw_open_stored_crash(store, name, request->load, crash, error);
	return cw_open_for_bundle(name, request, crash, error);
}

static int run(const struct cw_invocation *invocation)
{
	const struct cw_bundle_request request = { .load = &invocation->load,
						   .options = &invocation->trace,
						   .keeps_stacks = cw_own_flag(invocation, FULL),
						   .drops_message =
							   cw_own_flag(invocation, NO_MESSAGE) };
	struct cw_bundle bundle = { 0 };
	CW_SCOPED_INPUT(crash);
	CW_SCOPED_OUTPUT(output);
	struct cw_error error;

	if (!cw_output_open(&output, invocation, cw_own_flag(invocation, OUTPUT), CW_OUTPUT_BUNDLE,
			    &error))
		return cw_complain("%s", error.message);

	bool done = open_crash(invocation, &request, &crash, &error) &&
		    cw_make_bundle(&crash, &request, &bundle, &error) &&
		    cw_write_bundle(output.stream, output.path, &bundle, &error) &&
		    cw_output_commit(&output, &error);
	if (done)
		tell_contents(&bundle, &output);
	cw_dump_destroy(bundle.dump);
	return done ? CW_EXIT_OK : cw_complain("%s: %s", invocation->operands[0], error.message);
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
