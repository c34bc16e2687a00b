/*
 * Distinct bugs, for measuring signatures. usage: bugs NAME VARIANT, or bugs --list.
 * The variant changes the data and the depth of any recursion; an odd one runs on a second thread.
 * Nothing here keeps the compiler from inlining or from making tail calls.
 */
#include <assert.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

// NOLINTBEGIN: every function has its bug on purpose
static volatile long sink;
static long variant;

/* A value that the compiler cannot know. */
static void *opaque(const void *pointer)
{
	static void *volatile copy;

	copy = (void *)pointer;
	return copy;
}

/* Null, unmapped or non-canonical, by variant. */
static void *wild(void)
{
	static const uint64_t addresses[] = { 0, 0x12340000, 0x4141414141414140, 0x40 };

	return opaque((void *)(uintptr_t)addresses[variant % 4]);
}

struct row {
	long key, value;
	struct row *left, *right;
	const char *name;
	int (*notify)(long);
};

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

static void null_write(void)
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

static void wild_read(void)
{
	sink = sum_chain(opaque(&(struct row){ .left = wild() }));
}

static void upcase_title(char *title)
{
	title[variant % 4] &= ~0x20;
}

static void read_only_write(void)
{
	upcase_title(opaque("title"));
}

/* Two bugs that die in strlen, and two more by way of one helper. */
static void greet_user(const char *name)
{
	sink = strlen(name) + 6;
}

static void strlen_user(void)
{
	greet_user(wild());
}

static void measure_host(const char *name)
{
	sink = strlen(name) * 2;
}

static void strlen_host(void)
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

static void helper_rename(void)
{
	rename_row(opaque(&(struct row){ 0 }), wild());
}

static void import_row(struct row *row)
{
	row->name = intern(row->name);
	row->key++;
}

static void helper_import(void)
{
	import_row(opaque(&(struct row){ .name = wild() }));
}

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

static void huge_image(void)
{
	load_image(1000 + variant);
}

static void load_sound(long samples)
{
	sink = (long)xmalloc((size_t)samples << 45);
}

static void huge_sound(void)
{
	load_sound(1000 + variant);
}

/* Two that abort directly. */
static void decode_tag(long tag)
{
	if (tag >= 0)
		abort();
}

static void abort_tag(void)
{
	decode_tag(variant);
}

static void enter_state(long state)
{
	if (state < 100)
		abort();
}

static void abort_state(void)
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

static void assert_width(void)
{
	apply_layout(-variant, 1);
}

static void assert_height(void)
{
	apply_layout(1, -variant);
}

static void commit_page(long page)
{
	assert(page < 0 && "a page is committed once");
}

static void assert_page(void)
{
	commit_page(variant);
}

/* Three that die in free. */
static void close_session(void *session)
{
	free(session);
	sink = 1;
}

static void double_free_session(void)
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

static void double_free_entry(void)
{
	void *entry = opaque(malloc(40 + 8 * variant));

	free(opaque(entry));
	evict_entry(entry);
}

static void drop_token(char *token)
{
	free(token);
}

static void free_in_tail_call(void)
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

static void divide_speed(void)
{
	report_speed();
	sink++;
}

static long wrap_slot(long hash, long slots)
{
	return hash % slots;
}

static void divide_slot(void)
{
	sink = wrap_slot(variant + 7, (long)opaque(NULL));
}

static void fire_event(struct row *row)
{
	sink = row->notify(row->key) + 1;
}

static void null_call(void)
{
	fire_event(opaque(&(struct row){ 0 }));
}

/* Overflows: by one function, and by two that are entered at either. */
static long count_nodes(const struct row *row)
{
	volatile char frame[64] = { 1 };

	return row ? count_nodes(row->left) + count_nodes(row->right) + frame[0] : 0;
}

static void overflow_tree(void)
{
	struct row loop = { .left = &loop };

	sink = count_nodes(opaque(&loop));
}

static long parse_term(long depth);

static long parse_group(long depth)
{
	char label[48];

	snprintf(label, sizeof(label), "%ld", depth);
	return depth < 0 ? 0 : parse_term(depth + 1) + *(char *)opaque(label);
}

static long parse_term(long depth)
{
	volatile long frame = depth;

	return depth < 0 ? 0 : parse_group(depth + 1) * frame;
}

static void overflow_parser(void)
{
	sink = variant & 2 ? parse_group(variant) : parse_term(variant);
}

/* A fault beneath a recursion of any depth, none included. */
static long visit_leaf(const struct row *row)
{
	return *row->name;
}

static long descend(const struct row *row, long depth)
{
	volatile long frame = depth;

	return depth ? descend(row, depth - 1) + frame : visit_leaf(row);
}

static void fault_under_recursion(void)
{
	sink = descend(opaque(&(struct row){ 0 }), variant * variant * 3);
}

static long eval_node(const long *value, long depth);

static long eval_block(const long *value, long depth)
{
	volatile long frame = depth;

	return eval_node(value, depth - 1) - frame;
}

static long eval_node(const long *value, long depth)
{
	volatile long frame = depth;

	return depth ? eval_block(value, depth) + frame : *value;
}

static void fault_in_recursion(void)
{
	sink = eval_node(wild(), variant);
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

static void fault_in_callback(void)
{
	static struct row rows[64];

	sort_rows(rows, 2 + 7 * (variant % 8));
}

static void print_owner(const char *owner)
{
	char line[64];

	sink = snprintf(line, sizeof(line), "%ld: %s", variant, owner);
}

static void fault_in_printf(void)
{
	print_owner(opaque((void *)(0x1000 + variant)));
}

static void blit_line(char *to, size_t size)
{
	static char pixels[65536];

	memcpy(to, opaque(pixels), size);
	sink = 4;
}

static void fault_in_memcpy(void)
{
	blit_line(wild(), 8 << variant % 12);
}

static void read_record(const char *input, size_t size)
{
	char field[16];

	memcpy(opaque(field), input, size);
}

/* Through a pointer, as a stack protector guards a frame and not an inlined call. */
static void smashed_stack(void)
{
	static const char input[256] = { [0 ... 255] = 'A' };

	((void (*)(const char *, size_t))opaque(read_record))(input, 32 + 8 * (variant % 8));
	sink = 5;
}

static long scan_archive(const char *mapping)
{
	return mapping[variant];
}

static void shortened_file(void)
{
	FILE *file = tmpfile();

	sink = scan_archive(mmap(NULL, 4096, PROT_READ, MAP_SHARED, fileno(file), 0));
}

static void select_mode(long mode)
{
	if (mode >= 0)
		__builtin_trap();
}

static void compiler_trap(void)
{
	select_mode(variant);
}

// clang-format off
#define BUGS(X) \
	X(null_write) X(wild_read) X(read_only_write) X(strlen_user) X(strlen_host) \
	X(helper_rename) X(helper_import) X(huge_image) X(huge_sound) X(abort_tag) X(abort_state) \
	X(assert_width) X(assert_height) X(assert_page) X(double_free_session) \
	X(double_free_entry) X(free_in_tail_call) X(divide_speed) X(divide_slot) X(null_call) \
	X(overflow_tree) X(overflow_parser) X(fault_under_recursion) X(fault_in_recursion) \
	X(fault_in_callback) X(fault_in_printf) X(fault_in_memcpy) X(smashed_stack) \
	X(shortened_file) X(compiler_trap)
// clang-format on
#define ENTRY(name) { #name, name },

static struct bug {
	const char *name;
	void (*run)(void);
} bugs[] = { BUGS(ENTRY){ 0 } };

static void *worker(void *bug)
{
	((struct bug *)bug)->run();
	return NULL;
}

int main(int argc, char **argv)
{
	for (struct bug *bug = bugs; bug->name; bug++) {
		pthread_t thread;
		if (argc != 3) {
			puts(bug->name);
		} else if (strcmp(argv[1], bug->name) == 0) {
			variant = atol(argv[2]);
			if (variant % 2 == 0)
				bug->run();
			else if (pthread_create(&thread, NULL, worker, bug) == 0)
				pthread_join(thread, NULL);
		}
	}
	return 0;
}
// NOLINTEND
