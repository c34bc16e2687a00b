/*
 * Calls back through x86-64 code that it has made, and named in its perf map. It prints its pid and
 * then aborts, or with an argument waits.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static void wait_for_ever(void)
{
	for (;;)
		pause();
}

static void give_up(void)
{
	abort();
}

int main(int argc, char **argv)
{
	/* push %rbp; mov %rsp,%rbp; call *%rdi; pop %rbp; ret */
	static const unsigned char call[] = { 0x55, 0x48, 0x89, 0xe5, 0xff, 0xd7, 0x5d, 0xc3 };
	char *code = mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC,
			  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	char path[64];

	(void)argv;
	snprintf(path, sizeof(path), "/tmp/perf-%d.map", getpid());

	FILE *map = fopen(path, "w");
	if (!map || code == MAP_FAILED)
		return 1;
	memcpy(code + 16, call, sizeof(call));
	fprintf(map, "%lx 100 freed_long_ago\n", (unsigned long)code);
	fprintf(map, "%lx 8 compiled rule <1>\n", (unsigned long)code + 16);
	fprintf(map, "%lx 10 the_one_before\n", (unsigned long)code);
	fprintf(map, "%lx 8 half_writ", (unsigned long)code + 16);
	fclose(map);
	printf("%d\n", getpid());
	fflush(stdout);
	((void (*)(void (*)(void)))(code + 16))(argc > 1 ? wait_for_ever : give_up);
	return 0;
}
