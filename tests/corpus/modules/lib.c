/* A library that crashes. REBUILT makes another build of it, with other code at each address. */
#ifdef REBUILT
int only_in_rebuild(volatile int *cell)
{
	for (int i = 0; i < 7; i++)
		cell[i] = cell[i + 1] * cell[i + 2];
	return *cell;
}
#endif

static int store_cell(volatile int *cell)
{
	*cell = 1;
	return 2;
}

int library_entry(volatile int *cell)
{
	return store_cell(cell) + 3;
}
