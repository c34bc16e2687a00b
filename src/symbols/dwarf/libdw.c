#include "symbols/dwarf/libdw.h"

#include <pthread.h>

#define SONAME "libdw.so.1"

struct cw_libdw cw_dw;

bool cw_libdw_load(struct cw_error *error)
{
	static const char *const names[] = { CW_LIBDW_FUNCTIONS(CW_LIBRARY_NAME) NULL };
	static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
	struct cw_libdw loaded;

	/* It brings libelf with it. */
	if (!cw_library_load(SONAME, names, &loaded, error))
		return false;
	pthread_mutex_lock(&lock);
	if (!cw_dw.elf_version) {
		loaded.elf_version(EV_CURRENT);
		cw_dw = loaded;
	}
	pthread_mutex_unlock(&lock);
	return true;
}

bool cw_libdw_reads_packages(void)
{
	static const char *const names[] = { "dwarf_cu_dwp_section_info", NULL };
	void *unused;

	return cw_library_load(SONAME, names, (void *)&unused, NULL);
}
