#include "code/instructions.h"

#include "code/imports.h"
#include "code/literals.h"

enum {
	MAX_INSN_SIZE = 16,
	MAX_PADDING = 64,
};

static struct cw_bytes bytes_at(struct cw_code_context *code, uint64_t address)
{
	struct cw_range *window = &code->window;

	if (!cw_range_has(*window, address) || window->end - address < MAX_INSN_SIZE)
		*window = (struct cw_range){
			address, address + cw_space_read(code->space, address, code->window_bytes,
							 sizeof(code->window_bytes))
		};
	return (struct cw_bytes){ code->window_bytes + (address - window->start),
				  (size_t)CW_MIN(window->end - address, MAX_INSN_SIZE) };
}

const struct cw_insn *cw_insn_at(struct cw_code_context *code, uint64_t address)
{
	const struct cw_insn *known = cw_map_get(&code->insns, address);
	struct cw_insn insn;

	if (known)
		return known;
	if (cw_is_literal(code, address))
		return NULL;

	struct cw_code_bytes raw = { address, bytes_at(code, cw_plain_pc(code->arch, address)),
				     code->space->dump->big_endian };
	if (!cw_lower_stub(code, address, &insn) &&
	    (!raw.bytes.size || !cw_decode(code->arch, &raw, &insn) || !insn.size))
		return NULL;

	cw_link_insn(code, address, &insn);
	known = cw_arena_copy(&code->arena, &insn, 1,
			      offsetof(struct cw_insn, ops) + insn.op_count * sizeof(struct cw_op));
	if (known)
		cw_map_put(&code->insns, address, known);
	return known;
}

uint64_t cw_insn_end(struct cw_code_context *code, uint64_t address, const struct cw_insn *insn)
{
	uint64_t next = address + insn->size;
	const struct cw_insn *slot = insn->delay ? cw_insn_at(code, next) : NULL;

	return slot ? next + slot->size : next;
}

uint64_t cw_skip_padding(struct cw_code_context *code, uint64_t address)
{
	for (uint64_t start = address; address - start < MAX_PADDING;) {
		const struct cw_insn *insn = cw_insn_at(code, address);
		if (!insn || !insn->is_padding)
			break;
		address += insn->size;
	}
	return address;
}
