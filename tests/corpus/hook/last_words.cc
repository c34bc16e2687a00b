// usage: last_words [assert|free|throw]. Each leaves its message outside static data.
#include <cassert>
#include <cstdlib>
#include <stdexcept>

int main(int, char **argv)
{
	void *volatile block = malloc(9);

	assert(*argv[1] != 'a');
	free(block);
	if (*argv[1] == 'f')
		free(block); // NOLINT(clang-analyzer-unix.Malloc): the point of it
	throw std::runtime_error("no such row");
}
