#include "runtimes/python/thread_name.h"

#include "runtimes/python/dicts.h"
#include "runtimes/python/objects.h"

enum {
	MAX_NAME = 100
};

const char *cw_python_thread_name(struct cw_python *python, const struct cw_python_chain *chain,
				  struct cw_arena *arena)
{
	if (!chain->frames.count)
		return NULL;

	const struct cw_interpreted_call *start =
		&chain->frames.items[chain->frames.count - 1].call;
	if (strcmp(start->place->function, "_bootstrap") != 0 ||
	    !strstr(start->place->file, "threading"))
		return NULL;
	python->failed = false;

	uint64_t self = cw_python_untag(cw_python_word(python, start->address, CW_PY_FRAME_LOCALS));
	struct cw_bytes name =
		cw_python_str(python, cw_python_attribute(python, self, "_name"), MAX_NAME, arena);
	return python->failed || !name.size ? NULL : (const char *)name.data;
}
