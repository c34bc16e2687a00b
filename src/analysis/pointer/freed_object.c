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
static struct cw_provenance *load_behind(struct cw_provenance *provenance)
{
	for (;;) {
		if (cw_provenance_is(provenance, CW_OP_SET) && !provenance->index)
			provenance = provenance->base;
		else if (!cw_provenance_is(provenance, CW_OP_LOAD))
			return NULL;
		else if (cw_provenance_is_frame_base(provenance->base))
			provenance = cw_provenance_of_spill(provenance);
		else
			return provenance;
	}
}

/*
 * A pointer may rightly be read from an object just before that is freed, so only loads that no
 * call follows count. The word must still be what the code got.
 */
static bool reads_freed(struct cw_evidence *evidence, struct cw_provenance *load, uint64_t value)
{
	for (int i = 0; i < MAX_OBJECTS && load && load->base && !load->precedes_call; i++) {
		uint64_t address, word, object;

		if (!cw_provenance_address(load, &address) ||
		    !cw_space_read_number(evidence->space, address, evidence->dump->word, &word) ||
		    word != value || !cw_provenance_value(load->base, &object))
			return false;
		if (is_freed(evidence, object))
			return true;
		load = load_behind(load->base);
		if (!cw_provenance_value(load, &value))
			return false;
	}
	return false;
}

void cw_find_freed_object(struct cw_evidence *evidence, const struct cw_trail *trail)
{
	CW_EACH (step, *trail) {
		if (step->has_value && !step->is_stale &&
		    cw_provenance_is(step->provenance, CW_OP_LOAD) &&
		    !cw_provenance_is_frame_base(step->provenance->base) &&
		    reads_freed(evidence, step->provenance, step->value))
			return;
	}
}
