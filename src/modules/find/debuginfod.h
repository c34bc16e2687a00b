/* Downloads from the servers in DEBUGINFOD_URLS. Their library is loaded at the first request. */
#pragma once

#include "modules/find/download.h"
#include "modules/find/search_path.h"

bool cw_debuginfod_has_servers(void);
void cw_search_on_servers(struct cw_file_search *search, enum cw_download kind);
