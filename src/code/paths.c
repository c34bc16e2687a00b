#include "code/paths.h"

#include "base/memory.h"

#include <string.h>

struct cw_pending {
	uint64_t rank; /* the risk, then the order of arrival */
	struct cw_path *path;
};

/* A wrong path that gets to a block first must not shut out the right one. */
struct cw_visit {
	struct cw_value sp[3];
	size_t count;
	struct cw_visit *next; /* of the same explorer, or of the spare ones */
};

static size_t path_size(const struct cw_path *path)
{
	return offsetof(struct cw_path, state) + cw_state_size(&path->state);
}

void cw_path_init(struct cw_path *path, uint64_t address)
{
	memset(path, 0, offsetof(struct cw_path, state));
	path->address = address;
	cw_state_init(&path->state);
}

void cw_path_init_at_entry(struct cw_code_context *code, struct cw_path *path, uint64_t entry)
{
	cw_path_init(path, entry);
	if (code->arch->entry_register)
		path->state.regs[code->arch->entry_register] = cw_constant(entry);
}

void cw_path_copy(struct cw_path *to, const struct cw_path *from)
{
	memcpy(to, from, path_size(from));
}

bool cw_is_aligned_call(const struct cw_arch *arch, struct cw_value sp, struct cw_value aligned)
{
	return sp.atom != aligned.atom ||
	       cw_value_minus(sp, aligned) % CW_MAX(arch->call_alignment, 1) == 0;
}

static bool is_spent(const struct cw_visit *visit, struct cw_value sp)
{
	for (size_t i = 0; visit && i < visit->count; i++)
		if (cw_value_equal(visit->sp[i], sp) ||
		    (visit->sp[i].atom >= CW_ATOM_LISTED && sp.atom >= CW_ATOM_LISTED))
			return true;
	return visit && visit->count == CW_COUNT(visit->sp);
}

/* Most explorers live for a few instructions, so they hand their records on to the next. */
static struct cw_visit *new_visit(struct cw_explorer *explorer)
{
	struct cw_code_context *code = explorer->code;
	struct cw_visit *visit = code->spare_visits;

	if (visit)
		code->spare_visits = visit->next;
	else if (!(visit = CW_NEW(&code->arena, struct cw_visit, 1)))
		return NULL;
	visit->count = 0;
	visit->next = explorer->last_visit;
	explorer->last_visit = visit;
	return visit;
}

bool cw_visit_block(struct cw_explorer *explorer, const struct cw_path *path)
{
	struct cw_value sp = path->state.regs[explorer->code->arch->sp];
	struct cw_visit *visit = cw_map_get(&explorer->visits, path->address);

	if (is_spent(visit, sp))
		return false;
	if (!visit) {
		visit = new_visit(explorer);
		if (!visit || !cw_map_put(&explorer->visits, path->address, visit))
			return false;
	}
	visit->sp[visit->count++] = sp;
	return true;
}

bool cw_explorer_visited(const struct cw_explorer *explorer, uint64_t address)
{
	return cw_map_get(&explorer->visits, address) != NULL;
}

void cw_explore_branch(struct cw_explorer *explorer, const struct cw_path *path, uint64_t address,
		       uint32_t risk)
{
	struct cw_value sp = path->state.regs[explorer->code->arch->sp];

	if (!path->at_call && is_spent(cw_map_get(&explorer->visits, address), sp))
		return;

	struct cw_pending added = { (uint64_t)(path->risk + risk) << 32 |
					    explorer->pending_serial++,
				    malloc(path_size(path)) };
	if (!added.path || !cw_vector_push(&explorer->pending, added)) {
		cw_note_out_of_memory();
		free(added.path);
		return;
	}
	cw_path_copy(added.path, path);
	added.path->address = address;
	added.path->risk += risk;

	struct cw_pending *heap = explorer->pending.items;
	size_t at = explorer->pending.count - 1;
	for (; at && heap[(at - 1) / 2].rank > added.rank; at = (at - 1) / 2)
		heap[at] = heap[(at - 1) / 2];
	heap[at] = added;
}

void cw_take_safest_path(struct cw_explorer *explorer, struct cw_path *ret)
{
	struct cw_pending *heap = explorer->pending.items;
	size_t count = --explorer->pending.count, at = 0;

	cw_path_copy(ret, heap[0].path);
	free(heap[0].path);
	for (size_t child; (child = 2 * at + 1) < count; at = child) {
		child += child + 1 < count && heap[child + 1].rank < heap[child].rank;
		if (heap[count].rank <= heap[child].rank)
			break;
		heap[at] = heap[child];
	}
	heap[at] = heap[count];
}

bool cw_explore_function(struct cw_explorer *explorer, uint64_t entry)
{
	struct cw_path start;

	cw_path_init_at_entry(explorer->code, &start, entry);
	cw_explore_branch(explorer, &start, entry, 0);

	bool done = explorer->code->explore(explorer);
	cw_explorer_deinit(explorer);
	return done;
}

void cw_explorer_deinit(struct cw_explorer *explorer)
{
	CW_EACH (pending, explorer->pending)
		free(pending->path);
	cw_vector_deinit(&explorer->pending);
	cw_vector_deinit(&explorer->presumptions);
	cw_map_deinit(&explorer->visits);
	for (struct cw_visit *visit; (visit = explorer->last_visit);) {
		explorer->last_visit = visit->next;
		visit->next = explorer->code->spare_visits;
		explorer->code->spare_visits = visit;
	}
}
