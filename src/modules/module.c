#include "modules/module.h"

#include <string.h>

const char *cw_module_status_name(enum cw_module_status status)
{
	static const char *const names[] = {
		[CW_MODULE_VERIFIED] = "verified", [CW_MODULE_UNVERIFIED] = "unverified",
		[CW_MODULE_IN_DUMP] = "in-dump",   [CW_MODULE_MISMATCH] = "mismatch",
		[CW_MODULE_MISSING] = "missing",
	};

	return names[status];
}

const char *cw_base_name(const char *path)
{
	const char *slash = strrchr(path, '/');

	return slash && slash[1] ? slash + 1 : path;
}

const char *cw_module_own_path(const struct cw_module *module)
{
	return module->path && strcmp(cw_base_name(module->path), module->name) == 0 ? module->path
										     : module->name;
}

const char *cw_directory_name(struct cw_arena *arena, const char *path)
{
	const char *slash = strrchr(path, '/');

	return slash ? cw_arena_strndup(arena, path, (size_t)(slash - path)) : ".";
}
