/* A library that jumps back into the program, and so is on no stack. */
int fault(int value);

int in_library(int value)
{
	return fault(value + 1);
}
