#include "analysis/pointer/freed_object.h"

enum {
	MAX_OBJECTS = 4, /* along one chain of pointers */
};

static bool is_freed(struct cw_evidence *evidence, uint64_t address)
{
	if (address < CW_NULL_ZONE || cw_space_module_at(evidence->space, address) ||
	    !cw_evidence_is_data(evidence, address))
		return false;
	CW_EACH_RUNTIME (runtime)
		if (runtime->find_freed &&
		    runtime->find_freed(evidence, address, &evidence->crash->heap))
			return true;
	return false;
}

/* The load from outside the frame that a value is a copy of; or NULL. */
static struct cw_origin *load_behind(struct cw_origin *origin)
{
	for (;;) {
		if (cw_origin_is(origin, CW_OP_SET) && !origin->index)
			origin = origin->base;
		else if (!cw_origin_is(origin, CW_OP_LOAD))
			return NULL;
		else if (cw_origin_is_frame_base(origin->base))
			origin = cw_origin_of_spill(origin);
		else
			return origin;
	}
}

/*
 * A pointer may rightly be read from an object just before that is freed, so only loads that no
 * call follows count. The word must still be what the code got.
 */
static bool reads_freed(struct cw_evidence *evidence, struct cw_origin *load, uint64_t value)
{
	for (int i = 0; i < MAX_OBJECTS && load && load->base && !load->precedes_call; i++) {
		uint64_t address, word, object;

		if (!cw_origin_address(load, &address) ||
		    !cw_space_read_number(evidence->space, address, evidence->dump->word, &word) ||
		    word != value || !cw_origin_value(load->base, &object))
			return false;
		if (is_freed(evidence, object))
			return true;
		load = load_behind(load->base);
		if (!cw_origin_value(load, &value))
			return false;
	}
	return false;
}

void cw_find_freed_object(struct cw_evidence *evidence, const struct cw_trail *trail)
{
	CW_EACH (step, *trail) {
		if (step->has_value && !step->is_stale && cw_origin_is(step->origin, CW_OP_LOAD) &&
		    !cw_origin_is_frame_base(step->origin->base) &&
		    reads_freed(evidence, step->origin, step->value))
			return;
	}
}
