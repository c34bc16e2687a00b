#include "runtimes/cxx/nodes.h"

#include "base/text.h"
#include "runtimes/cxx/parts.h"

enum {
	MAX_SEARCHED_TYPES = 64,
	MAX_TREE_HEIGHT = 128, /* a red-black tree that fills 64 bits of memory is no higher */
};

/* All but `node` are paths for cw_member_at. */
struct layout {
	const char *head;  /* in the container: what holds the link to the first node or the root */
	const char *link;  /* in the head */
	const char *count; /* in the container; NULL if it keeps none */
	const char *node;  /* how the name of the nodes' type begins */
	const char *next;  /* in a node; for a tree, its right child */
	const char *left;  /* NULL but in a tree */
	bool is_ring;      /* the last node leads back to the head */
};

static const struct layout layouts[] = {
	{ "_M_impl._M_node", "_M_next", "_M_impl._M_node._M_size", "_List_node<", "_M_next",
	  .is_ring = true },
	{ "_M_impl._M_head", "_M_next", NULL, "_Fwd_list_node<", "_M_next" },
	{ "_M_t._M_impl._M_header", "_M_parent", "_M_t._M_impl._M_node_count", "_Rb_tree_node<",
	  "_M_right", "_M_left" },
	{ "_M_h._M_before_begin", "_M_nxt", "_M_h._M_element_count", "_Hash_node<", "_M_nxt" },
	{ "__end_", "__next_", "__size_alloc_|__size_", "__list_node<", "__next_",
	  .is_ring = true },
	{ "__before_begin_", "__next_", NULL, "__forward_list_node<", "__next_" },
	{ "__tree_.__pair1_|__tree_.__end_node_", "__left_", "__tree_.__pair3_|__tree_.__size_",
	  "__tree_node<", "__right_", "__left_" },
	{ "__table_.__p1_|__table_.__first_node_", "__next_", "__table_.__p2_|__table_.__size_",
	  "__hash_node<", "__next_" },
};

/* The parts of a node at address 0. */
struct walk {
	struct cw_item_visit *visit;
	struct cw_typed_value next, left, key, item;
};

/* The links are to a base of the nodes. Only the allocator's template argument names their type. */
static struct cw_type find_node_type(struct cw_type type, const char *prefix, int *budget)
{
	struct cw_type found = cw_type_argument(type, 0);

	if (cw_starts_with(cw_type_name(found), prefix))
		return found;
	CW_EACH_MEMBER(part, type)
	{
		if (cw_type_kind(part.type) != CW_TYPE_STRUCT || --*budget < 0)
			continue;
		found = find_node_type(part.type, prefix, budget);
		if (cw_type_kind(found) != CW_TYPE_VOID)
			return found;
	}
	return (struct cw_type){ 0 };
}

static bool find_node_parts(struct cw_typed_value container, const struct layout *layout,
			    bool is_map, struct walk *ret)
{
	/* This passes over the hash function, which may hold a table of its own. */
	struct cw_typed_value owner =
		cw_cxx_base(cw_member_at(container, "_M_h"), "_Hashtable_alloc<");
	struct cw_type type = find_node_type(cw_is_void(owner) ? container.type : owner.type,
					     layout->node, &(int){ MAX_SEARCHED_TYPES });
	struct cw_typed_value node = cw_value_at(container, type, 0);

	ret->next = cw_member_at(node, layout->next);
	ret->left = layout->left ? cw_member_at(node, layout->left) : cw_void_value(node);
	ret->key = cw_void_value(node);
	ret->item = cw_member_at(node, "_M_storage");
	if (cw_is_void(ret->item))
		ret->item = cw_member_at(node, "__value_");
	else
		ret->item.type = cw_type_argument(type, 0);
	if (is_map) {
		ret->key = cw_member_at(ret->item, "first|__cc_.first|__cc.first");
		ret->item = cw_member_at(ret->item, "second|__cc_.second|__cc.second");
	}
	return !cw_is_void(ret->next) && !cw_is_void(ret->item);
}

static struct cw_typed_value in_node(struct cw_typed_value part, uint64_t node)
{
	part.place.address += node;
	return part;
}

static bool read_link(struct walk *walk, struct cw_typed_value link, uint64_t node, uint64_t *ret)
{
	if (!cw_as_integer(in_node(link, node), ret))
		walk->visit->state = CW_VISIT_NOT_DUMPED;
	return !walk->visit->state;
}

/* A list is a tree with no left children. */
static void walk_nodes(struct walk *walk, uint64_t node, uint64_t end, unsigned height)
{
	struct cw_item_visit *visit = walk->visit;
	uint64_t left;

	if (height > MAX_TREE_HEIGHT)
		visit->state = CW_VISIT_DAMAGED;
	while (node != end &&
	       cw_enter_node(visit, cw_value_at(walk->next, walk->next.type, node))) {
		if (!cw_is_void(walk->left) && read_link(walk, walk->left, node, &left))
			walk_nodes(walk, left, end, height + 1);
		if (cw_yield_entry(visit, in_node(walk->key, node), in_node(walk->item, node)))
			read_link(walk, walk->next, node, &node);
	}
}

static bool visit_nodes(struct cw_typed_value container, bool is_map, struct cw_item_visit *visit)
{
	for (const struct layout *layout = layouts; layout < layouts + CW_COUNT(layouts);
	     layout++) {
		struct cw_typed_value head = cw_cxx_part(container, layout->head);
		struct walk walk = { visit };
		uint64_t first, count = UINT64_MAX;

		if (!cw_as_integer(cw_member_at(head, layout->link), &first))
			continue;

		uint64_t end = layout->is_ring ? head.place.address : 0;
		if ((layout->is_ring && head.place.assembled) ||
		    (first != end && !find_node_parts(container, layout, is_map, &walk)))
			return false;
		if (layout->count)
			cw_as_integer(cw_cxx_part(container, layout->count), &count);
		visit->count = count;
		visit->is_map = is_map;
		walk_nodes(&walk, first, end, 0);
		return true;
	}
	return false;
}

bool cw_visit_cxx_nodes(struct cw_typed_value container, struct cw_item_visit *visit)
{
	return visit_nodes(container, false, visit);
}

bool cw_visit_cxx_map(struct cw_typed_value map, struct cw_item_visit *visit)
{
	return visit_nodes(map, true, visit);
}
