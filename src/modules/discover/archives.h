/*
 * Finds libraries that were mapped from inside another file, as Android's are from an APK. The
 * kernel dumps only a header that begins its file, so theirs must come from the archive.
 */
#pragma once

#include "modules/space.h"

/* From the ELF files inside the file that these mappings are of; false if there is none. */
bool cw_discover_in_archive(struct cw_space *space, const struct cw_mapping *first,
			    const struct cw_mapping *last);
