/* Bugs of calls and stacks: a null call, overflows, faults in recursion and a smashed frame. */
#include "bugs.h"

#include <stdio.h>
#include <string.h>

// NOLINTBEGIN: every function has its bug on purpose
static void fire_event(struct row *row)
{
	sink = row->notify(row->key) + 1;
}

void null_call(void)
{
	fire_event(opaque(&(struct row){ 0 }));
}

/* Overflows: by one function, and by two that are entered at either. */
static long count_nodes(const struct row *row)
{
	volatile char frame[64] = { 1 };

	return row ? count_nodes(row->left) + count_nodes(row->right) + frame[0] : 0;
}

void overflow_tree(void)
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

void overflow_parser(void)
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

void fault_under_recursion(void)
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

void fault_in_recursion(void)
{
	sink = eval_node(wild(), variant);
}

static void read_record(const char *input, size_t size)
{
	char field[16];

	memcpy(opaque(field), input, size);
}

/* Through a pointer, as a stack protector guards a frame and not an inlined call. */
void smashed_stack(void)
{
	static const char input[256] = { [0 ... 255] = 'A' };

	((void (*)(const char *, size_t))opaque(read_record))(input, 32 + 8 * (variant % 8));
	sink = 5;
}
// NOLINTEND
