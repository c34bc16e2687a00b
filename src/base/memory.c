#include "base/memory.h"

#include <stdlib.h>

static _Thread_local bool is_out_of_memory;

void *cw_alloc(size_t count, size_t each)
{
	void *room = calloc(CW_MAX(count, 1), each);

	if (!room)
		cw_note_out_of_memory();
	return room;
}

bool cw_note_out_of_memory(void)
{
	is_out_of_memory = true;
	return false;
}

bool cw_out_of_memory(void)
{
	return is_out_of_memory;
}

void cw_clear_out_of_memory(void)
{
	is_out_of_memory = false;
}
