/* Goes through the items of a container that may be damaged, for printing and for indexing. */
#pragma once

#include "values/value.h"

enum {
	CW_MAX_PRINTED_NODES = 4096,
	CW_MAX_SEARCHED_NODES = 1 << 20,
};

enum cw_visit_state {
	CW_VISIT_GOING,
	CW_VISIT_STOPPED, /* `take` has had enough */
	CW_VISIT_TOO_LONG,
	CW_VISIT_DAMAGED,
	CW_VISIT_NOT_DUMPED,
};

/* The visitor fills in the first group, and zeroes the rest. */
struct cw_item_visit {
	/* The key is void except in a map. False stops the visit. */
	bool (*take)(struct cw_item_visit *visit, struct cw_typed_value key,
		     struct cw_typed_value item);
	void *context;
	uint64_t first; /* the index of the first item to take */
	bool is_search; /* it may pass many more nodes than are ever printed */

	bool is_map;
	uint64_t count; /* that the container claims; UINT64_MAX if it keeps none */
	uint64_t index; /* of the next item */
	enum cw_visit_state state;
	struct cw_map nodes;
};

/* False, with nothing taken, unless a printer knows the value as a container. */
bool cw_visit_container(struct cw_typed_value container, struct cw_item_visit *visit);

/* The rest is for printers. Each returns whether the visit goes on. */
bool cw_yield(struct cw_item_visit *visit, struct cw_typed_value item);
bool cw_yield_entry(struct cw_item_visit *visit, struct cw_typed_value key,
		    struct cw_typed_value item);
/* `count` items that lie one after another. */
bool cw_yield_run(struct cw_item_visit *visit, struct cw_typed_value first, uint64_t count);
/* Precedes reading a node or a block, which must be in the dump and not have been met before. */
bool cw_enter_node(struct cw_item_visit *visit, struct cw_typed_value node);
