#include "symbols/dwarf/libdw.h"

#define SONAME "libdw.so.1"

bool cw_libdw_reads_packages(void)
{
	static const char *const names[] = { "dwarf_cu_dwp_section_info", NULL };
	void *unused;

	return cw_library_load(SONAME, names, (void *)&unused, NULL);
}
