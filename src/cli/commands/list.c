#include "cli/output/triage_report.h"
#include "cli/terminal.h"
#include "fmt/formats.h"
#include "service/store/listing.h"

enum {
	STORE
};

static const struct cw_flag flags[] = {
	[STORE] = CW_STORE_FLAG,
	{ NULL },
};

static int run(const struct cw_invocation *invocation)
{
	CW_SCOPED_STORE_VIEW(view);
	CW_SCOPED_TRIAGE(triage);
	const char *path = cw_own_flag(invocation, STORE);
	struct cw_output output = { .stream = stdout };
	struct cw_error error;

	if (!cw_store_view(path, &view, &error))
		return cw_complain("%s", error.message);
	if (!cw_store_list(&view, &triage))
		return cw_complain("out of memory");
	if (!view.exists && !path)
		cw_complain(
			"the hook has not run here: `systemctl enable --now corewalk-hook.path` "
			"starts it, and `corewalk show` works without it");
	return cw_print_triage(invocation, &triage, &output) ? CW_EXIT_OK : CW_EXIT_ERROR;
}

const struct cw_command cw_command_list = {
	.name = "list",
	.summary = "List the stored crashes by bucket",
	.usage = "[FLAGS]",
	.description =
		"Shows each bucket's count, cause, first and last time, and the files of the "
		"crashes\n"
		"that are kept, each named by its id. Users see their own crashes, and root all.",
	.examples = "corewalk list\n"
		    "corewalk list --format html > crashes.html",
	.shared_flags = CW_FLAGS_FORMAT | CW_FLAGS_MASK,
	.flags = flags,
	.formats = cw_triage_format_names,
	.run = run,
};
