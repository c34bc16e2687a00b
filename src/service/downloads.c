#include "service/downloads.h"

#include "base/text_scan.h"
#include "modules/find/download.h"
#include "service/hook/logged_frames.h"
#include "service/log.h"
#include "service/sandbox.h"
#include "service/workers.h"

#include <libgen.h>
#include <sys/stat.h>
#include <unistd.h>

#define DOWNLOADS_NAME "debuginfod"

enum {
	MAX_MODULES = 32,
	MAX_BUILD_ID = 64,
	PATIENCE_SECONDS = 30,
};

struct job {
	const char *directory, *urls;
	const struct cw_report *report;
};

static bool lacks_lines(const struct cw_report *report, const struct cw_report_module *module)
{
	CW_EACH (thread, report->threads)
		CW_EACH (frame, thread->frames)
			if (!frame->site->file && cw_range_has(module->range, frame->site->pc))
				return true;
	return false;
}

/* Empty unless the text is all pairs of hexadecimal digits. */
static struct cw_bytes parse_build_id(const char *text, uint8_t id[static MAX_BUILD_ID])
{
	size_t size = 0;

	for (uint64_t byte;
	     size < MAX_BUILD_ID && text[0] && text[1] &&
	     cw_take_number(&(struct cw_bytes){ (const uint8_t *)text, 2 }, 16, &byte);
	     text += 2)
		id[size++] = (uint8_t)byte;
	return (struct cw_bytes){ id, *text ? 0 : size };
}

static bool download(struct cw_download_client *client, const char *build_id, enum cw_download kind,
		     struct cw_error *error)
{
	uint8_t id[MAX_BUILD_ID];
	const struct cw_download_request request = { kind, parse_build_id(build_id, id),
						     PATIENCE_SECONDS, &(struct cw_progress){ 0 },
						     "" };
	struct cw_download_result result;

	if (!request.build_id.size)
		return true;
	cw_download(client, &request, &result);
	/* libdebuginfod keeps its files to one user, and the workers are others. */
	if (result.outcome == CW_DOWNLOAD_DONE) {
		chmod(result.path, 0444);
		chmod(dirname(result.path), 0755);
	}
	if (result.outcome == CW_DOWNLOAD_STALLED)
		return cw_fail(error, CW_SYSTEM, "the server stalled");
	return result.outcome == CW_DOWNLOAD_DONE || result.outcome == CW_DOWNLOAD_NOT_FOUND ||
	       cw_fail(error, CW_SYSTEM, "%s", result.reason);
}

static bool download_job(void *context, FILE *out, struct cw_error *error)
{
	static const struct cw_owner nobody = { CW_NOBODY, CW_NOBODY };
	const struct job *job = context;
	struct cw_download_client *client;
	size_t count = 0;
	bool done = true;

	(void)out;
	setenv("DEBUGINFOD_URLS", job->urls, true);
	setenv("DEBUGINFOD_CACHE_PATH", job->directory, true);
	if (!cw_take_ids(&nobody, error) || !cw_download_client_open(&client, error))
		return false;
	CW_EACH (module, job->report->modules)
		if (done && module->build_id && lacks_lines(job->report, module) &&
		    count++ < MAX_MODULES)
			done = download(client, module->build_id, CW_DOWNLOAD_DEBUG_FILE, error) &&
			       (!cw_is_lacking(module) ||
				download(client, module->build_id, CW_DOWNLOAD_EXECUTABLE, error));
	cw_download_client_close(client);
	return done;
}

static bool make_directory(const char *path, struct cw_error *error)
{
	mkdir(path, 0755);
	return (chmod(path, 0755) == 0 &&
		(geteuid() != 0 || chown(path, CW_NOBODY, CW_NOBODY) == 0)) ||
	       cw_fail_errno(error, "cannot make %s", path);
}

void cw_download_debug_files(const char *store, const char *urls, const struct cw_report *report)
{
	CW_SCOPED_ARENA(arena);
	struct job job = { cw_arena_printf(&arena, "%s/" DOWNLOADS_NAME, store), urls, report };
	struct cw_error error = { CW_NO_MEMORY, "out of memory" };
	char *output = NULL;
	size_t size;

	if (!job.directory || !make_directory(job.directory, &error) ||
	    !cw_run_confined(download_job, &job, CW_DEFAULT_WORKER_LIMITS, &output, &size, &error))
		cw_log("cannot use debuginfod: %s", error.message);
	free(output);
}

void cw_search_downloads(const char *store, struct cw_search_options *search,
			 struct cw_arena *arena)
{
	const char *named = cw_arena_printf(arena, "%s/" DOWNLOADS_NAME, store);
	const char **directories = CW_NEW(arena, const char *, search->debug_dir_count + 1);
	char path[PATH_MAX];

	if (!named || !directories || !realpath(named, path))
		return;
	for (size_t i = 0; i < search->debug_dir_count; i++)
		directories[i] = search->debug_dirs[i];
	directories[search->debug_dir_count] = cw_arena_strdup(arena, path);
	search->debug_dirs = directories;
	search->debug_dir_count += directories[search->debug_dir_count] != NULL;
}
