/* usage: mappings COUNT. Maps one page of a data file that many times, as a database might. */
#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>

int main(int argc, char **argv)
{
	int fd = open("/etc/passwd", O_RDONLY);

	if (argc != 2 || fd < 0)
		return 2;
	for (long left = strtol(argv[1], NULL, 10); left > 0; left--)
		if (mmap(NULL, 1, PROT_READ, MAP_PRIVATE, fd, 0) == MAP_FAILED)
			return 1;
	abort();
}
