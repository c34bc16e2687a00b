/* Debug files from debuginfod, fetched apart from the workers, which have no network. */
#pragma once

#include "modules/space.h"
#include "report/report.h"

/* Fetches, as nobody, the files that the report's frames lack. It only logs its failures. */
void cw_download_debug_files(const char *store, const char *urls, const struct cw_report *report);
/* Adds the store's directory of downloads, if it has one, to the debug directories. */
void cw_search_downloads(const char *store, struct cw_search_options *search,
			 struct cw_arena *arena);
