#include "values/container.h"

#include "base/text.h"
#include "values/print.h"

static bool is_dumped(struct cw_item_visit *visit, struct cw_typed_value value)
{
	const struct cw_dump *dump = value.context->space->dump;
	uint64_t address = value.place.address;
	uint8_t byte;

	if (value.place.assembled || cw_space_read(value.context->space, address, &byte, 1))
		return true;
	visit->state = !address || (dump->mappings_complete && !cw_dump_mapping_at(dump, address))
			       ? CW_VISIT_DAMAGED
			       : CW_VISIT_NOT_DUMPED;
	return false;
}

bool cw_yield_entry(struct cw_item_visit *visit, struct cw_typed_value key,
		    struct cw_typed_value item)
{
	if (visit->state)
		return false;
	if (visit->index >= visit->count || cw_is_void(item))
		visit->state = CW_VISIT_DAMAGED;
	else if (visit->index++ >= visit->first &&
		 (!cw_type_size(item.type) || is_dumped(visit, item)) &&
		 !visit->take(visit, key, item))
		visit->state = CW_VISIT_STOPPED;
	return !visit->state;
}

bool cw_yield(struct cw_item_visit *visit, struct cw_typed_value item)
{
	return cw_yield_entry(visit, cw_void_value(item), item);
}

bool cw_yield_run(struct cw_item_visit *visit, struct cw_typed_value first, uint64_t count)
{
	uint64_t i = CW_MIN(count, visit->first - CW_MIN(visit->first, visit->index));

	for (visit->index += i; i < count && cw_yield(visit, cw_advance(first, i));)
		i++;
	return !visit->state;
}

bool cw_enter_node(struct cw_item_visit *visit, struct cw_typed_value node)
{
	if (visit->state || !is_dumped(visit, node))
		return false;
	if (cw_map_get(&visit->nodes, node.place.address))
		visit->state = CW_VISIT_DAMAGED;
	else if (visit->nodes.count ==
			 (visit->is_search ? CW_MAX_SEARCHED_NODES : CW_MAX_PRINTED_NODES) ||
		 !cw_map_put(&visit->nodes, node.place.address, visit))
		visit->state = CW_VISIT_TOO_LONG;
	return !visit->state;
}

bool cw_visit_container(struct cw_typed_value container, struct cw_item_visit *visit)
{
	const char *name = cw_type_name(container.type);
	bool is_known = false;

	CW_EACH (list, container.context->printers)
		for (const struct cw_printer *printer = *list; printer->prefix && !is_known;
		     printer++)
			is_known = printer->visit && cw_starts_with(name, printer->prefix) &&
				   printer->visit(container, visit);
	if (!visit->state && visit->count != UINT64_MAX && visit->index != visit->count)
		visit->state = CW_VISIT_DAMAGED;
	cw_map_deinit(&visit->nodes);
	return is_known;
}
