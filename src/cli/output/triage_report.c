#include "cli/output/triage_report.h"

#include "analysis/privacy/mask.h"
#include "cli/terminal.h"
#include "fmt/formats.h"
#include "tasks/triage/merge.h"

bool cw_load_baseline(const char *path, const struct cw_trace_options *options,
		      struct cw_triage *baseline)
{
	struct cw_error error;

	return cw_read_baseline(path, options, baseline, &error) ||
	       !cw_complain("%s: %s", path, error.message);
}

static bool check_sources(const struct cw_output *output, const struct cw_triage *triage,
			  struct cw_error *error)
{
	CW_EACH (bucket, triage->buckets)
		if ((*bucket)->example &&
		    !cw_output_check_sources(output, (*bucket)->example, error))
			return false;
	return true;
}

bool cw_print_triage(const struct cw_invocation *invocation, struct cw_triage *triage,
		     struct cw_output *output)
{
	struct cw_text_style style = cw_style_for(invocation, output->stream);
	struct cw_error error = { CW_NO_MEMORY, "out of memory" };

	cw_end_progress();
	cw_triage_sort(triage);
	if ((invocation->is_unmasked || cw_mask_triage(triage)) &&
	    check_sources(output, triage, &error) &&
	    cw_write_triage(output->stream, triage, invocation->format, style) &&
	    cw_output_commit(output, &error))
		return true;
	cw_complain("%s", error.message);
	return false;
}
