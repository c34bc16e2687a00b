/* Bad accesses, in the program's own code and in the C library's. */
#include "bugs.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

// NOLINTBEGIN: every function has its bug on purpose
static void store_row(struct row *row, long value)
{
	row->value = value;
}

static void flush_rows(struct row **rows, long count)
{
	for (long i = 0; i < count; i++)
		store_row(rows[i], i);
	sink = rows[0]->value;
}

void null_write(void)
{
	struct row first, *rows[] = { &first, opaque(NULL) };

	flush_rows(opaque(rows), 2);
}

static long sum_chain(const struct row *row)
{
	long sum = 0;

	for (; row != opaque(&sink); row = row->left)
		sum += row->value;
	return sum;
}

void wild_read(void)
{
	sink = sum_chain(opaque(&(struct row){ .left = wild() }));
}

static void upcase_title(char *title)
{
	title[variant % 4] &= ~0x20;
}

void read_only_write(void)
{
	upcase_title(opaque("title"));
}

/* Two bugs that die in strlen, and two more by way of one helper. */
static void greet_user(const char *name)
{
	sink = strlen(name) + 6;
}

void strlen_user(void)
{
	greet_user(wild());
}

static void measure_host(const char *name)
{
	sink = strlen(name) * 2;
}

void strlen_host(void)
{
	measure_host(wild());
}

static char *intern(const char *text)
{
	char *copy = malloc(strlen(text) + 1);

	return copy ? strcpy(copy, text) : NULL;
}

static void rename_row(struct row *row, const char *name)
{
	row->name = intern(name);
}

void helper_rename(void)
{
	rename_row(opaque(&(struct row){ 0 }), wild());
}

static void import_row(struct row *row)
{
	row->name = intern(row->name);
	row->key++;
}

void helper_import(void)
{
	import_row(opaque(&(struct row){ .name = wild() }));
}

static int by_name(const void *left, const void *right)
{
	return *((const struct row *)left)->name - *((const struct row *)right)->name;
}

static void sort_rows(struct row *rows, size_t count)
{
	qsort(rows, count, sizeof(*rows), by_name);
	sink = rows[0].key;
}

void fault_in_callback(void)
{
	static struct row rows[64];

	sort_rows(rows, 2 + 7 * (variant % 8));
}

static void print_owner(const char *owner)
{
	char line[64];

	sink = snprintf(line, sizeof(line), "%ld: %s", variant, owner);
}

void fault_in_printf(void)
{
	print_owner(opaque((void *)(0x1000 + variant)));
}

static void blit_line(char *to, size_t size)
{
	static char pixels[65536];

	memcpy(to, opaque(pixels), size);
	sink = 4;
}

void fault_in_memcpy(void)
{
	blit_line(wild(), 8 << variant % 12);
}

static long scan_archive(const char *mapping)
{
	return mapping[variant];
}

void shortened_file(void)
{
	FILE *file = tmpfile();

	sink = scan_archive(mmap(NULL, 4096, PROT_READ, MAP_SHARED, fileno(file), 0));
}
// NOLINTEND
