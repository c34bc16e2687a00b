/* Downloads from the servers in DEBUGINFOD_URLS. Their library is loaded at the first request. */
#pragma once

#include "modules/places.h"

enum cw_download {
	CW_DOWNLOAD_EXECUTABLE,
	CW_DOWNLOAD_DEBUG_FILE,
};

bool cw_debuginfod_enabled(const struct cw_space *space);
void cw_hunt_on_servers(struct cw_hunt *hunt, enum cw_download kind);
void cw_debuginfod_close(struct cw_debuginfod *debuginfod);
