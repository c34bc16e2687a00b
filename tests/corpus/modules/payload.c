/* Code that runs with no relocation and no C library. */
static int wait_for_cell(volatile int *cell)
{
	while (!*cell)
		continue;
	return *cell + 1;
}

int payload_entry(volatile int *cell)
{
	return wait_for_cell(cell) + 2;
}
