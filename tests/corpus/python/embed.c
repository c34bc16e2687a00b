/* A program with the interpreter in it. */
#include <Python.h>

int run_script(int count, char **words)
{
	return Py_BytesMain(count, words) + 1;
}

int main(int count, char **words)
{
	return run_script(count, words) - 1;
}
