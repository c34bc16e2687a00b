/*
 * Lists its modules in ./modules.txt, as "START NAME", does what its arguments say, and crashes:
 *   filter=MASK  sets coredump_filter         unlink=FILE  deletes a file
 *   map=FILE     maps a file as data          cycle, break damage the link map
 *   protect      makes libcell.so's code data
 *   move         moves libcell.so's header and code to anonymous memory
 */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <fcntl.h>
#include <link.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

int library_entry(volatile int *cell);

static int list_module(struct dl_phdr_info *module, size_t size, void *list)
{
	const ElfW(Phdr) *segment = module->dlpi_phdr;

	while (segment->p_type != PT_LOAD)
		segment++;
	fprintf(list, "%lx %s\n", (unsigned long)(module->dlpi_addr + segment->p_vaddr),
		module->dlpi_name);
	return 0;
}

static void damage_link_map(const char *how)
{
#ifdef CAN_DAMAGE
	struct link_map *entry = _r_debug.r_map;

	if (strcmp(how, "break") == 0)
		entry->l_next = (struct link_map *)0x41414140;
	while (strcmp(how, "cycle") == 0 && entry->l_next)
		entry = entry->l_next;
	if (strcmp(how, "cycle") == 0)
		entry->l_next = _r_debug.r_map;
#endif
}

static int change_library(struct dl_phdr_info *module, size_t size, void *how)
{
	const ElfW(Phdr) *code = module->dlpi_phdr;
	char *start = (char *)module->dlpi_addr;

	if (!strstr(module->dlpi_name, "libcell"))
		return 0;
	while (code->p_type != PT_LOAD || !(code->p_flags & PF_X))
		code++;
	size = code->p_vaddr + code->p_memsz;
	if (strcmp(how, "protect") == 0)
		return mprotect(start, size, PROT_READ);

	char *copy = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	memcpy(copy, start, size);
	return mprotect(copy, size, PROT_READ | PROT_EXEC) ||
	       mremap(copy, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, start) == MAP_FAILED;
}

static int prepare(const char *step)
{
	const char *value = strchr(step, '=') ? strchr(step, '=') + 1 : "";

	if (strncmp(step, "filter=", 7) == 0)
		return write(open("/proc/self/coredump_filter", O_WRONLY), value, strlen(value)) <
		       0;
	if (strncmp(step, "unlink=", 7) == 0)
		return unlink(value);
	if (strncmp(step, "map=", 4) == 0) {
		int fd = open(value, O_RDONLY);
		return mmap(NULL, lseek(fd, 0, SEEK_END), PROT_READ, MAP_PRIVATE, fd, 0) ==
		       MAP_FAILED;
	}
	if (strcmp(step, "protect") == 0 || strcmp(step, "move") == 0)
		return dl_iterate_phdr(change_library, (void *)step);
	damage_link_map(step);
	return 0;
}

static int call_library(void)
{
	return library_entry(NULL) + 5;
}

int main(int argc, char **argv)
{
	FILE *list = fopen("modules.txt", "w");

	dl_iterate_phdr(list_module, list);
	fclose(list);
	for (int i = 1; i < argc; i++)
		if (prepare(argv[i]))
			return 1;
	return call_library() & 1;
}
