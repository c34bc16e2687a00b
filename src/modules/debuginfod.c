#include "modules/debuginfod.h"

#include <elfutils/debuginfod.h>

enum {
	DEFAULT_PATIENCE = 15 /* seconds */
};

bool cw_debuginfod_has_servers(void)
{
	const char *urls = getenv(DEBUGINFOD_URLS_ENV_VAR);

	return urls && urls[strspn(urls, " \t\r\n")];
}

static long patience(void)
{
	const char *timeout = getenv(DEBUGINFOD_TIMEOUT_ENV_VAR);
	long seconds = timeout ? strtol(timeout, NULL, 10) : 0;

	return seconds > 0 ? seconds : DEFAULT_PATIENCE;
}

static bool connect_client(struct cw_space *space)
{
	struct cw_space_private *private = space->private;
	struct cw_error error;

	if (private->servers_given_up)
		return false;
	if (private->downloads || cw_download_client_open(&private->downloads, &error))
		return true;
	private->servers_given_up = true;
	cw_warn(&space->warnings, "DEBUGINFOD_URLS is ignored: %s", error.message);
	return false;
}

static void note_failure(struct cw_space *space, const struct cw_download_result *result)
{
	space->private->servers_given_up = result->outcome != CW_DOWNLOAD_FAILED;
	if (result->outcome == CW_DOWNLOAD_STALLED)
		cw_warn(&space->warnings,
			"the debuginfod server stalled, so nothing more was asked of it: check "
			"DEBUGINFOD_URLS, or set DEBUGINFOD_TIMEOUT to more than %ld seconds",
			patience());
	else
		cw_warn(&space->warnings, "a debuginfod request failed (%s): check DEBUGINFOD_URLS",
			result->reason);
}

void cw_hunt_on_servers(struct cw_hunt *hunt, enum cw_download kind)
{
	struct cw_space *space = hunt->space;
	struct cw_download_result result;

	if (hunt->found || !hunt->build_id.size || space->search.offline ||
	    !cw_debuginfod_has_servers() || !connect_client(space))
		return;

	struct cw_download_request request = {
		.kind = kind,
		.build_id = hunt->build_id,
		.patience = patience(),
		.progress = &space->search.progress,
		.task = cw_arena_printf(&space->private->arena, "downloading %s%s",
					kind == CW_DOWNLOAD_DEBUG_FILE ? "debug file of " : "",
					hunt->module->name),
	};
	if (!request.task)
		return;
	cw_download(space->private->downloads, &request, &result);
	if (result.outcome == CW_DOWNLOAD_DONE)
		cw_hunt_on_host(hunt, "%s", result.path);
	else if (result.outcome != CW_DOWNLOAD_NOT_FOUND)
		note_failure(space, &result);
}
