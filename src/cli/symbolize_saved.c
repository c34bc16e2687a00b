#include "cli/symbolize_saved.h"

#include "cli/terminal.h"
#include "tasks/report_input.h"

int cw_symbolize_saved(const struct cw_invocation *invocation)
{
	const char *path = invocation->operand_count ? invocation->operands[0] : "-";
	struct cw_report *report = NULL;
	struct cw_error error;
	int status;

	if (cw_report_on_path(path, CW_SAVED_ANY, &invocation->load, &invocation->trace, &report,
			      &error))
		status = cw_print_report(invocation, report);
	else if (error.code == CW_NOT_A_DUMP && invocation->trace.search.exe)
		status = cw_complain("%s: %s; to read addresses from it, write '< %s'", path,
				     error.message, path);
	else
		status = cw_complain("%s: %s", path, error.message);
	cw_report_destroy(report);
	return status;
}
