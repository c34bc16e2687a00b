#include "code/cache.h"

#include "code/imports.h"
#include "code/literals.h"

enum {
	MAX_INSN_SIZE = 16,
	MAX_PADDING = 64,
};

struct cw_code_cache *cw_code_begin(struct cw_unwinder *unwinder)
{
	if (!unwinder->code && unwinder->arch->decode)
		unwinder->code = CW_NEW(&unwinder->arena, struct cw_code_cache, 1);
	if (unwinder->code)
		cw_atoms_reset(&unwinder->code->atoms);
	return unwinder->code;
}

void cw_code_destroy(struct cw_code_cache *cache)
{
	if (!cache)
		return;
	cw_map_deinit(&cache->insns);
	cw_map_deinit(&cache->callees);
	cw_map_deinit(&cache->entries);
	cw_map_deinit(&cache->imports);
	cw_map_deinit(&cache->literals);
	cw_vector_deinit(&cache->atoms.list);
}

static struct cw_bytes bytes_at(struct cw_unwinder *unwinder, uint64_t address)
{
	struct cw_code_cache *cache = unwinder->code;
	struct cw_range *window = &cache->window;

	if (!cw_range_has(*window, address) || window->end - address < MAX_INSN_SIZE)
		*window = (struct cw_range){ address,
					     address + cw_space_read(unwinder->space, address,
								     cache->window_bytes,
								     sizeof(cache->window_bytes)) };
	return (struct cw_bytes){ cache->window_bytes + (address - window->start),
				  (size_t)CW_MIN(window->end - address, MAX_INSN_SIZE) };
}

const struct cw_insn *cw_insn_at(struct cw_unwinder *unwinder, uint64_t address)
{
	const struct cw_insn *known = cw_map_get(&unwinder->code->insns, address);
	struct cw_insn insn;

	if (known)
		return known;
	if (cw_is_literal(unwinder, address))
		return NULL;

	struct cw_code_bytes code = { address, bytes_at(unwinder, cw_plain_pc(unwinder, address)),
				      unwinder->space->dump->big_endian };
	if (!cw_lower_stub(unwinder, address, &insn) &&
	    (!code.bytes.size || !cw_decode(unwinder->arch, &code, &insn) || !insn.size))
		return NULL;

	cw_link_insn(unwinder, address, &insn);
	known = cw_arena_copy(&unwinder->arena, &insn, 1,
			      offsetof(struct cw_insn, ops) + insn.op_count * sizeof(struct cw_op));
	if (known && !cw_map_put(&unwinder->code->insns, address, known))
		unwinder->arena.failed = true;
	return known;
}

uint64_t cw_insn_end(struct cw_unwinder *unwinder, uint64_t address, const struct cw_insn *insn)
{
	uint64_t next = address + insn->size;
	const struct cw_insn *slot = insn->delay ? cw_insn_at(unwinder, next) : NULL;

	return slot ? next + slot->size : next;
}

uint64_t cw_skip_padding(struct cw_unwinder *unwinder, uint64_t address)
{
	for (uint64_t start = address; address - start < MAX_PADDING;) {
		const struct cw_insn *insn = cw_insn_at(unwinder, address);
		if (!insn || !insn->is_padding)
			break;
		address += insn->size;
	}
	return address;
}

bool cw_has_code_bytes(struct cw_unwinder *unwinder, uint64_t address)
{
	uint8_t byte;

	return cw_space_read(unwinder->space, cw_plain_pc(unwinder, address), &byte, 1) == 1;
}
