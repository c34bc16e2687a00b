/*
 * usage: loader HOW FILE OFFSET...
 * Loads the ELF files at those offsets of FILE side by side, and calls the entry of the last. They
 * must need no relocation. HOW is one of:
 *   map     maps the segments from the file    copy   copies them to anonymous memory
 *   rwx     copies them to one mapping         memfd  copies each to a memfd of its own
 * It then crashes there or, with WAIT set, passes a cell for the code to wait on.
 */
#define _GNU_SOURCE
#include <fcntl.h>
#include <link.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
	PAGE = 4096,
	ROOM = 1 << 20
};

typedef int entry_fn(volatile int *cell);

static void load_segment(const char *how, int fd, off_t start, char *base,
			 const ElfW(Phdr) * segment)
{
	size_t skew = segment->p_vaddr % PAGE, size = segment->p_filesz + skew;
	char *place = base + segment->p_vaddr - skew;
	off_t offset = start + segment->p_offset - skew;
	int access = PROT_READ | (segment->p_flags & PF_X ? PROT_EXEC : 0) |
		     (segment->p_flags & PF_W ? PROT_WRITE : 0);

	if (strcmp(how, "map") == 0) {
		if (mmap(place, size, access, MAP_PRIVATE | MAP_FIXED, fd, offset) == MAP_FAILED)
			_exit(2);
		return;
	}
	mprotect(place, size, PROT_READ | PROT_WRITE | PROT_EXEC);
	if (pread(fd, place, size, offset) < 0)
		exit(2);
	if (strcmp(how, "memfd") == 0) {
		int copy = memfd_create("packer", 0);
		if (write(copy, place, size) < 0)
			exit(2);
		if (mmap(place, size, access, MAP_SHARED | MAP_FIXED, copy, 0) == MAP_FAILED)
			_exit(2);
	} else if (strcmp(how, "copy") == 0) {
		mprotect(place, size, access);
	}
}

/* Moves `base` on to the first free page. */
static entry_fn *load(const char *how, int fd, off_t start, char **base)
{
	static union {
		ElfW(Ehdr) header;
		char bytes[PAGE];
	} head;
	char *own = *base;

	if (pread(fd, &head, sizeof(head), start) < 0)
		exit(2);

	const ElfW(Phdr) *segment = (void *)(head.bytes + head.header.e_phoff);
	for (int i = 0; i < head.header.e_phnum; i++, segment++) {
		if (segment->p_type != PT_LOAD)
			continue;
		load_segment(how, fd, start, own, segment);
		*base = own + (segment->p_vaddr + segment->p_memsz + PAGE - 1) / PAGE * PAGE;
	}
	return (entry_fn *)(own + head.header.e_entry);
}

static int run_payload(entry_fn *entry)
{
	static volatile int cell;

	return entry(getenv("WAIT") ? &cell : NULL) + 4;
}

int main(int argc, char **argv)
{
	char *base = (char *)mmap(NULL, ROOM, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) + PAGE;
	int fd = open(argv[2], O_RDONLY);
	entry_fn *entry = NULL;

	for (int i = 3; i < argc; i++)
		entry = load(argv[1], fd, atol(argv[i]), &base);
	return run_payload(entry) + 5;
}
