/* Which package a module came from, where it carries no package note. */
#pragma once

#include "report/report.h"

/*
 * Asks dpkg's database under `sysroot`, which may be NULL, about each module whose file is still
 * the build that ran, and names the system. Systems without dpkg are left as they are.
 */
void cw_find_packages(struct cw_report *report, const char *sysroot);
/* Has each warning that asks for a debug package name it, where that function found the package. */
void cw_name_debug_packages(struct cw_report *report);
