/* More twins of folded.c's set_width, of which one has its name too. */
extern int *volatile nowhere;

static __attribute__((noinline)) int set_depth(int value)
{
	return (*nowhere = value) + 1;
}

static __attribute__((noinline)) int set_width(int value)
{
	return (*nowhere = value) + 1;
}

int (*volatile chosen_elsewhere)(int) = set_depth;

__attribute__((constructor)) static void crash_early(int argc, char **argv)
{
	if (argv[1][0] == '1')
		nowhere += chosen_elsewhere(argc);
	if (argv[1][0] == '2')
		nowhere += 2 * set_width(argc);
}
