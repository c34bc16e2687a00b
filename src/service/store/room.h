/*
 * The room that all owners share. Indexes are given up first, and then the files of whoever holds
 * the most. Another owner's files are just deleted, as a ledger may name files that are gone.
 */
#pragma once

#include "service/store/ledger.h"

/* What one owner has in the store, in bytes. */
struct cw_holding {
	struct cw_owner owner;
	uint64_t index;
	uint64_t files;   /* reports and dumps, less those that are given up */
	uint64_t records; /* the ledger and the directory */
	time_t last_crash;
	struct cw_ledger *ledger; /* NULL until something is given up */
	bool is_spent;            /* it has nothing more to give */
	bool needs_sweep, is_forgotten;
};

struct cw_room {
	struct cw_arena arena;
	int top;
	CW_VECTOR(struct cw_holding *) holdings;
	uint64_t total; /* the most that the store may ever take */
	uint64_t limit; /* that, or less if the store would take more than it leaves free */
	uint64_t crashes_before;
	struct cw_holding *writer; /* whose crash is being added */
	const char *new_id;        /* NULL until that crash is entered */
};

/* `top` is the store's directory. False when memory runs out. Deinit whatever the outcome. */
bool cw_room_measure(struct cw_room *room, int top, uint64_t total, const struct cw_owner *writer);
void cw_room_deinit(struct cw_room *room);
#define CW_SCOPED_ROOM(name) __attribute__((cleanup(cw_room_deinit))) struct cw_room name = { 0 }

/* Counts the writer as its ledger stands, with the new crash, whose report is never given up. */
void cw_room_enter_crash(struct cw_room *room, struct cw_ledger *ledger, uint64_t records,
			 const char *id);
uint64_t cw_room_used(const struct cw_room *room);

/*
 * These two delete the files of other owners. The writer's are only struck from its ledger, for
 * the caller to sweep.
 */

/* Gives up what is beyond the limit. */
void cw_room_fit(struct cw_room *room);
/* Gives up one thing more, for a full disk. False if nothing is left. */
bool cw_room_evict(struct cw_room *room);
