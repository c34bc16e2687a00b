#include "fmt/report/call_graph.h"

#include "base/map.h"
#include "base/memory.h"
#include "fmt/clean_text.h"
#include "fmt/markup.h"
#include "report/folded.h"

#include <inttypes.h>
#include <string.h>

struct node {
	const char *name; /* printable */
	uint64_t count;
	struct node *callees, *next; /* the most often seen first */
	size_t callee_count;
};

static struct node *callee_named(struct cw_arena *arena, struct cw_map *nodes, struct node *caller,
				 const char *name, size_t length)
{
	uintptr_t address = (uintptr_t)caller;
	uint64_t key = cw_hash(cw_hash(CW_HASH_SEED, &address, sizeof(address)), name, length);
	struct node *node = cw_map_get(nodes, key);

	if (node)
		return node;
	node = CW_NEW(arena, struct node, 1);
	if (!node || !cw_map_put(nodes, key, node))
		return NULL;
	node->name = cw_printable(arena, cw_arena_strndup(arena, name, length));
	node->next = caller->callees;
	caller->callees = node;
	caller->callee_count++;
	return node;
}

static int compare_nodes(const void *left, const void *right)
{
	const struct node *a = left, *b = right;

	return a->count != b->count ? CW_COMPARE(b->count, a->count) : strcmp(a->name, b->name);
}

/* Turns each list of callees into a sorted array. */
static void sort_callees(struct cw_arena *arena, struct node *node)
{
	struct node *sorted = CW_NEW(arena, struct node, node->callee_count + 1);

	node->callee_count = 0;
	for (const struct node *callee = node->callees; sorted && callee; callee = callee->next)
		sorted[node->callee_count++] = *callee;
	node->callees = sorted;
	if (sorted)
		qsort(sorted, node->callee_count, sizeof(*sorted), compare_nodes);
	for (size_t i = 0; i < node->callee_count; i++)
		sort_callees(arena, &sorted[i]);
}

static struct node merge(struct cw_arena *arena, const struct cw_samples *samples)
{
	struct node root = { 0 };
	struct cw_map nodes = { 0 };

	CW_EACH (stack, samples->stacks) {
		const char *name = stack->names;
		struct node *node = &root;

		root.count += stack->count;
		for (size_t depth = 0; node && *name && depth < CW_MAX_FOLDED_FRAMES; depth++) {
			size_t length = strcspn(name, ";");

			node = callee_named(arena, &nodes, node, name, length);
			if (node)
				node->count += stack->count;
			name += length + (name[length] != '\0');
		}
	}
	cw_map_deinit(&nodes);
	sort_callees(arena, &root);
	return root;
}

static void write_lines(FILE *out, const struct node *caller, int depth)
{
	for (size_t i = 0; i < caller->callee_count; i++) {
		const struct node *node = &caller->callees[i];

		fprintf(out, "%7" PRIu64 " %*s%s\n", node->count, 2 * depth, "", node->name);
		write_lines(out, node, depth + 1);
	}
}

const char *cw_call_graph_lines(struct cw_arena *arena, const struct cw_report *report)
{
	char *text = NULL;
	size_t size;

	if (!report->samples.count)
		return "";

	struct node root = merge(arena, &report->samples);
	FILE *out = open_memstream(&text, &size);
	if (out)
		write_lines(out, &root, 0);
	if (!out || fclose(out) != 0 || !text)
		cw_note_out_of_memory();

	const char *lines = cw_arena_strdup(arena, text);
	free(text);
	return lines ? lines : "";
}

static void write_boxes(FILE *out, const struct node *caller)
{
	for (size_t i = 0; i < caller->callee_count; i++) {
		const struct node *node = &caller->callees[i];

		fprintf(out, "<div style=\"width:%.3f%%\"><p title=\"%" PRIu64 ": ",
			100.0 * (double)node->count / (double)CW_MAX(caller->count, 1),
			node->count);
		cw_markup(out, "%s\">%s</p>\n", node->name, node->name);
		write_boxes(out, node);
		fputs("</div>", out);
	}
}

void cw_write_call_graph_html(FILE *out, const struct cw_report *report)
{
	CW_SCOPED_ARENA(arena);

	if (!report->samples.count)
		return;

	struct node root = merge(&arena, &report->samples);
	fprintf(out, "<h2>Call graph of %" PRIu32 " samples</h2>\n<div class=\"calls\">",
		report->samples.count);
	write_boxes(out, &root);
	fputs("</div>\n", out);
}

bool cw_write_folded_stacks(FILE *out, const struct cw_report *report)
{
	CW_SCOPED_ARENA(arena);

	CW_EACH (stack, report->samples.stacks)
		fprintf(out, "%s %" PRIu64 "\n", cw_printable(&arena, stack->names), stack->count);
	if (!report->samples.count)
		CW_EACH_BACKTRACE (backtrace, report)
			fprintf(out, "%s 1\n",
				cw_printable(&arena, cw_fold_backtrace(&arena, backtrace)));
	return !cw_out_of_memory();
}
