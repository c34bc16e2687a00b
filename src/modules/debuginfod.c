#include "modules/debuginfod.h"

#include "base/clock.h"
#include "base/library.h"

#include <elfutils/debuginfod.h>
#include <errno.h>
#include <unistd.h>

enum {
	DEFAULT_PATIENCE = 15, /* seconds */
	/* Less is no progress: until data arrives, the library reports a count of its polls. */
	PROGRESS_STEP = 16 * 1024,
};

// clang-format off
#define FUNCTIONS(X) \
	X(debuginfod_begin) X(debuginfod_end) X(debuginfod_find_debuginfo) \
	X(debuginfod_find_executable) X(debuginfod_set_progressfn) X(debuginfod_set_user_data)
// clang-format on

struct cw_debuginfod {
	struct {
		FUNCTIONS(CW_LIBRARY_POINTER)
	} api;
	debuginfod_client *client;
	bool given_up; /* so that a dead server costs one wait, and not one for each file */
	long patience;
};

struct transfer {
	const struct cw_progress *progress;
	const char *task;
	long patience, done;
	int64_t last_progress_ms;
	bool stalled;
};

/* The callback gets only the client, so it must find the function that gives our data itself. */
static struct transfer *transfer_of(debuginfod_client *client)
{
	static const char *const names[] = { "debuginfod_get_user_data", NULL };
	__typeof__(debuginfod_get_user_data) *get_user_data;

	return cw_library_load(DEBUGINFOD_SONAME, names, (void *)&get_user_data, NULL)
		       ? get_user_data(client)
		       : NULL;
}

static int watch_progress(debuginfod_client *client, long done, long total)
{
	struct transfer *transfer = transfer_of(client);

	if (!transfer)
		return 1;
	if (done - transfer->done >= PROGRESS_STEP) {
		transfer->done = done;
		transfer->last_progress_ms = cw_milliseconds();
	}
	cw_progress_report(transfer->progress, transfer->task, (uint64_t)transfer->done,
			   (uint64_t)CW_MAX(total, 0));
	transfer->stalled =
		(cw_milliseconds() - transfer->last_progress_ms) / 1000 >= transfer->patience;
	return transfer->stalled;
}

bool cw_debuginfod_enabled(const struct cw_space *space)
{
	const char *urls = getenv(DEBUGINFOD_URLS_ENV_VAR);

	return !space->search.offline && urls && urls[strspn(urls, " \t\r\n")];
}

static struct cw_debuginfod *connect_client(struct cw_space *space)
{
	static const char *const names[] = { FUNCTIONS(CW_LIBRARY_NAME) NULL };
	struct cw_debuginfod *debuginfod = CW_NEW(&space->private->arena, struct cw_debuginfod, 1);
	const char *timeout = getenv(DEBUGINFOD_TIMEOUT_ENV_VAR);
	struct cw_error error = { .message = "libdebuginfod cannot start" };

	if (!debuginfod)
		return NULL;
	debuginfod->patience = timeout ? strtol(timeout, NULL, 10) : 0;
	if (debuginfod->patience <= 0)
		debuginfod->patience = DEFAULT_PATIENCE;

	if (cw_library_load(DEBUGINFOD_SONAME, names, &debuginfod->api, &error))
		debuginfod->client = debuginfod->api.debuginfod_begin();
	debuginfod->given_up = !debuginfod->client;
	if (debuginfod->client)
		debuginfod->api.debuginfod_set_progressfn(debuginfod->client, watch_progress);
	else
		cw_warn(&space->warnings, "DEBUGINFOD_URLS is ignored: %s", error.message);
	return debuginfod;
}

static void note_failure(struct cw_space *space, const struct transfer *transfer, int code)
{
	struct cw_debuginfod *debuginfod = space->private->debuginfod;

	if (transfer->stalled || code == ETIME) {
		debuginfod->given_up = true;
		cw_warn(&space->warnings,
			"the debuginfod server stalled, so nothing more was asked of it: check "
			"DEBUGINFOD_URLS, or set DEBUGINFOD_TIMEOUT to more than %ld seconds",
			debuginfod->patience);
	} else if (code != ENOENT) {
		debuginfod->given_up = code == ECONNREFUSED || code == EHOSTUNREACH;
		cw_warn(&space->warnings, "a debuginfod request failed (%s): check DEBUGINFOD_URLS",
			strerror(code));
	}
}

void cw_hunt_on_servers(struct cw_hunt *hunt, enum cw_download kind)
{
	struct cw_space *space = hunt->space;

	if (hunt->found || !hunt->build_id.size || !cw_debuginfod_enabled(space))
		return;
	if (!space->private->debuginfod)
		space->private->debuginfod = connect_client(space);

	struct cw_debuginfod *debuginfod = space->private->debuginfod;
	struct transfer transfer = { .progress = &space->search.progress,
				     .last_progress_ms = cw_milliseconds() };
	transfer.task = cw_arena_printf(&space->private->arena, "downloading %s%s",
					kind == CW_DOWNLOAD_DEBUG_FILE ? "debug file of " : "",
					hunt->module->name);
	if (!debuginfod || debuginfod->given_up || !transfer.task)
		return;
	transfer.patience = debuginfod->patience;

	__typeof__(debuginfod_find_debuginfo) *find =
		kind == CW_DOWNLOAD_DEBUG_FILE ? debuginfod->api.debuginfod_find_debuginfo
					       : debuginfod->api.debuginfod_find_executable;
	char *path = NULL;
	debuginfod->api.debuginfod_set_user_data(debuginfod->client, &transfer);
	int fd = find(debuginfod->client, hunt->build_id.data, (int)hunt->build_id.size, &path);
	if (fd < 0) {
		note_failure(space, &transfer, -fd);
		return;
	}
	close(fd);
	cw_hunt_on_host(hunt, "%s", path);
	free(path);
}

void cw_debuginfod_close(struct cw_debuginfod *debuginfod)
{
	if (debuginfod && debuginfod->client)
		debuginfod->api.debuginfod_end(debuginfod->client);
}
