/* The ELF notes in which toolchains keep a build id of their own. No file is stored under one. */
#pragma once

#include "base/util.h"

struct cw_toolchain_note {
	char owner[4];
	uint32_t type;
	/* Between the hashes of a real id. Bazel and others put one fixed word in every build. */
	char separator;
	const char *mismatch; /* why a file with another id is refused */
};

static const struct cw_toolchain_note cw_toolchain_notes[] = {
	{ "Go", 4, '/', "has another Go build id" },
};
