// Overloads and static functions for a linker to fold. The argument picks one to crash.
#define KEPT __attribute__((noinline))

int *volatile nowhere;

KEPT int store(int value)
{
	return (*nowhere = value) + 1; /* at int */
}

KEPT int store(unsigned value)
{
	return (*nowhere = int(value)) + 1; /* at unsigned */
}

struct Cart {
	KEPT Cart()
	{
		*nowhere = 7; /* at Cart */
	}
};

int main(int argc, char **argv)
{
	if (argv[1][0] == 'i')
		return store(argc) + 2;
	if (argv[1][0] == 'u')
		return store(unsigned(argc)) + 3;
	Cart cart;
}
