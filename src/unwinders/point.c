#include "unwinders/point.h"

struct cw_point *cw_point_at(struct cw_unwinder *unwinder, uint64_t pc, bool interrupted)
{
	struct cw_map *points = &unwinder->points[interrupted];
	struct cw_point *point = cw_map_get(points, pc);

	if (point)
		return point;
	point = CW_NEW(&unwinder->arena, struct cw_point, 1);
	if (!point || !cw_map_put(points, pc, point)) {
		unwinder->arena.failed = true;
		return NULL;
	}

	/* A call may be the last instruction of its mapping. */
	uint64_t plain = cw_plain_pc(unwinder, pc), inside = plain - !interrupted;
	point->pc = pc;
	point->interrupted = interrupted;
	point->module = cw_space_module_at(unwinder->space, inside);
	point->signal_frame = cw_signal_frame_at(unwinder, pc);
	point->is_code =
		point->signal_frame || (plain && plain % unwinder->arch->code_alignment == 0 &&
					cw_space_is_code(unwinder->space, inside));
	return point;
}

const struct cw_rule *cw_point_table_rule(struct cw_unwinder *unwinder, struct cw_point *point)
{
	static const struct {
		enum cw_method method;
		cw_table_fn *find;
	} tables[] = {
		{ CW_METHOD_CFI, cw_cfi_rule },
		{ CW_METHOD_CFI, cw_breakpad_rule },
		{ CW_METHOD_EHABI, cw_ehabi_rule },
	};

	if (point->table_sought || !point->module)
		return point->table_rule;
	point->table_sought = true;

	uint64_t address = cw_plain_pc(unwinder, point->pc) - !point->interrupted;
	for (size_t i = 0; i < CW_COUNT(tables) && !point->table_rule; i++) {
		struct cw_rule rule = { 0 };
		if (cw_method_allowed(unwinder, tables[i].method) &&
		    tables[i].find(unwinder, point->module, address, &rule)) {
			point->table_rule = cw_arena_copy(&unwinder->arena, &rule, 1, sizeof(rule));
			point->table_method = (uint8_t)tables[i].method;
		}
	}
	return point->table_rule;
}
