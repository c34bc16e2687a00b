/* From a dump or a saved report to a bundle that is fit to be sent. */
#pragma once

#include "analysis/trace.h"
#include "loaders/load.h"
#include "tasks/bundle/archive.h"

struct cw_bundle_request {
	const struct cw_load_options *load;
	const struct cw_trace_options *options;
	bool keeps_stacks, drops_message;
};

/* Opens what a bundle can be made from. `crash` is empty to begin with. */
bool cw_open_for_bundle(const char *path, const struct cw_bundle_request *request,
			struct cw_input *crash, struct cw_error *error);

/*
 * Redacts `crash`, which has a dump, a report or both. The bundle borrows the report that is left
 * there; destroy its dump whatever the outcome.
 */
bool cw_make_bundle(struct cw_input *crash, const struct cw_bundle_request *request,
		    struct cw_bundle *ret, struct cw_error *error);
