#include "base/library.h"

#include <dlfcn.h>
#include <string.h>

bool cw_library_load(const char *soname, const char *const *names, void *pointers,
		     struct cw_error *error)
{
	void *library = dlopen(soname, RTLD_LAZY | RTLD_LOCAL);

	if (!library)
		return cw_fail(error, CW_UNSUPPORTED, "cannot load %s", dlerror());
	for (size_t i = 0; names[i]; i++) {
		void *address = dlsym(library, names[i]);
		if (!address)
			return cw_fail(error, CW_UNSUPPORTED, "%s has no %s", soname, names[i]);
		memcpy((char *)pointers + i * sizeof(address), &address, sizeof(address));
	}
	return true;
}
