/* The paths through some code that wait to be explored, and the blocks that have been. */
#pragma once

#include "code/instructions.h"

enum {
	CW_RISK_CALL = 1,
	CW_RISK_DOUBT = 4,
	CW_RISK_GUESS = 32, /* a path with this much needs confirmation */
};

struct cw_path {
	uint64_t address;
	uint32_t risk;
	uint32_t table_size;  /* the bound that the last range check set; 0 if none did */
	uint32_t presumption; /* its latest, counting from 1 in the explorer's list */
	uint8_t calls;        /* crossed so far, up to 255 */
	bool at_call;         /* the call at `address` is about to be crossed */
	bool left_frame;      /* sp has moved outward since the last call */
	uint8_t pushed;       /* words, by its last moves in this block */
	bool owes_pop;        /* the last call had pushed arguments, and its block has not ended */
	bool guessed_case;    /* it took a table's entry that may lie past the table's end */
	struct cw_value call_sp, call_target; /* of the last call */
	struct cw_state state;
};

enum cw_path_exit_kind {
	CW_VIA_RETURN,
	CW_VIA_IMPORT,   /* a jump through the global offset table */
	CW_VIA_INDIRECT, /* a jump that may be a tail call, or a computed goto */
	CW_VIA_SWITCH,   /* a jump through a table that cannot be read */
};

/* Where a path leaves, or may leave, its function. */
struct cw_path_exit {
	enum cw_path_exit_kind kind;
	struct cw_value target;
	struct cw_value return_address, cfa; /* if it does leave; the CFA is the caller's sp */
	uint64_t next;                       /* the address after the instruction */
};

enum cw_visit_result {
	CW_CONTINUE,
	CW_PRUNE,
	CW_DONE,
};

/* Each hook is optional. */
struct cw_visitor {
	/* Before each instruction. */
	enum cw_visit_result (*insn)(struct cw_explorer *explorer, const struct cw_path *path,
				     const struct cw_insn *insn);
	/* At a call, with all but the call itself done. */
	enum cw_visit_result (*call)(struct cw_explorer *explorer, const struct cw_path *path,
				     uint64_t return_address);
	/* The path ends here in any case; the hook may branch off from it. */
	enum cw_visit_result (*exit)(struct cw_explorer *explorer, const struct cw_path *path,
				     const struct cw_path_exit *exit);
};

/* A callee that a path took to return, and the one before it on that path. */
struct cw_presumption {
	uint64_t callee;
	uint32_t earlier;
};

struct cw_explorer {
	struct cw_code_context *code;
	const struct cw_visitor *visitor;
	void *context;
	size_t budget;         /* instructions left */
	bool knows_callees;    /* analyse them, and not only their stubs */
	bool presumes_returns; /* but leave that until a path has proved of use */
	bool met_unknown_bytes;
	CW_VECTOR(struct cw_presumption) presumptions;

	CW_VECTOR(struct cw_pending) pending; /* a heap */
	uint32_t pending_serial;
	struct cw_map visits;
	struct cw_visit *last_visit;
};

void cw_path_init(struct cw_path *path, uint64_t address);
/* The same for a function's first instruction, with what the ABI promises there. */
void cw_path_init_at_entry(struct cw_code_context *code, struct cw_path *path, uint64_t entry);
void cw_path_copy(struct cw_path *to, const struct cw_path *from);

/* Queues a copy of the path, to go on at `address`. */
void cw_explore_branch(struct cw_explorer *explorer, const struct cw_path *path, uint64_t address,
		       uint32_t risk);
/* Takes it off the queue, which must not be empty. */
void cw_take_safest_path(struct cw_explorer *explorer, struct cw_path *ret);
/* False if paths like this one have been here already. */
bool cw_visit_block(struct cw_explorer *explorer, const struct cw_path *path);
bool cw_explorer_visited(const struct cw_explorer *explorer, uint64_t address);
/* Explores from a function's entry, and deinits the explorer. True if a hook said CW_DONE. */
bool cw_explore_function(struct cw_explorer *explorer, uint64_t entry);
void cw_explorer_deinit(struct cw_explorer *explorer);

/* Whether a call made with this sp keeps the ABI's alignment, as far as can be told. */
bool cw_is_aligned_call(const struct cw_arch *arch, struct cw_value sp, struct cw_value aligned);
