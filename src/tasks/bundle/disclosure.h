/* What strangers may see of a crash: which names, addresses and words. */
#pragma once

#include "analysis/trace.h"
#include "tasks/bundle/identity.h"

struct cw_disclosure {
	struct cw_report *report;
	struct cw_analysis *analysis; /* NULL if there is only a report */
	bool keep_stacks;

	struct cw_identity identity;
	cw_ranges stacks;       /* the parts that frames use */
	cw_ranges surroundings; /* where a number is an address, and not the program's data */
};

/* Works out the other fields from the first three. */
void cw_disclosure_learn(struct cw_disclosure *disclosure);
void cw_disclosure_deinit(struct cw_disclosure *disclosure);

/* A fault far from everything was at a piece of the program's data, taken for a pointer. */
bool cw_may_show_fault(const struct cw_disclosure *disclosure, uint64_t address);
/* A stack word or a register may be shown if it points at code or a stack. */
bool cw_may_show_word(const struct cw_disclosure *disclosure, uint64_t word);
