/* Bugs that a check catches: the program's, the allocator's, the compiler's or the processor's. */
#include "bugs.h"

#include <assert.h>
#include <stdio.h>
#include <stdlib.h>

// NOLINTBEGIN: every function has its bug on purpose
/* Two that abort through two levels of helpers. */
static void die(const char *why)
{
	fprintf(stderr, "fatal: %s\n", why);
	abort();
}

static void *xmalloc(size_t size)
{
	void *block = opaque(malloc(size));

	if (!block)
		die("out of memory");
	return block;
}

static void load_image(long width)
{
	sink = (long)xmalloc((size_t)width << 44);
}

void huge_image(void)
{
	load_image(1000 + variant);
}

static void load_sound(long samples)
{
	sink = (long)xmalloc((size_t)samples << 45);
}

void huge_sound(void)
{
	load_sound(1000 + variant);
}

/* Two that abort directly. */
static void decode_tag(long tag)
{
	if (tag >= 0)
		abort();
}

void abort_tag(void)
{
	decode_tag(variant);
}

static void enter_state(long state)
{
	if (state < 100)
		abort();
}

void abort_state(void)
{
	enter_state(variant);
}

/* Two assertions in one function with one caller, and a third elsewhere. */
static void resize_window(long width, long height)
{
	assert(width > 0);
	assert(height > 0);
	sink = width * height;
}

static void apply_layout(long width, long height)
{
	resize_window(width, height);
	sink++;
}

void assert_width(void)
{
	apply_layout(-variant, 1);
}

void assert_height(void)
{
	apply_layout(1, -variant);
}

static void commit_page(long page)
{
	assert(page < 0 && "a page is committed once");
}

void assert_page(void)
{
	commit_page(variant);
}

/* Three that die in free. */
static void close_session(void *session)
{
	free(session);
	sink = 1;
}

void double_free_session(void)
{
	void *session = opaque(malloc(24 + 8 * variant));

	free(opaque(session));
	close_session(session);
}

static void evict_entry(void *entry)
{
	free(entry);
	sink = 2;
}

void double_free_entry(void)
{
	void *entry = opaque(malloc(40 + 8 * variant));

	free(opaque(entry));
	evict_entry(entry);
}

static void drop_token(char *token)
{
	free(token);
}

void free_in_tail_call(void)
{
	drop_token((char *)opaque(calloc(1, 256)) + 16 * (1 + variant));
	sink = 3;
}

static long average(long total, long count)
{
	return total / count;
}

static void report_speed(void)
{
	sink = average(variant + 5, (long)opaque(NULL));
}

void divide_speed(void)
{
	report_speed();
	sink++;
}

static long wrap_slot(long hash, long slots)
{
	return hash % slots;
}

void divide_slot(void)
{
	sink = wrap_slot(variant + 7, (long)opaque(NULL));
}

static void select_mode(long mode)
{
	if (mode >= 0)
		__builtin_trap();
}

void compiler_trap(void)
{
	select_mode(variant);
}
// NOLINTEND
