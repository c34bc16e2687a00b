#include "unwinders/code/jump_table.h"

#include "unwinders/code/imports.h"
#include "unwinders/code/literals.h"

enum {
	MAX_UNCHECKED_ENTRIES = 512,
	/* Without a range check, an entry that leads further than this belongs to something else.
	 */
	MAX_UNCHECKED_DISTANCE = 128 * 1024,
};

static bool read_target(struct cw_unwinder *unwinder, const struct cw_atom *table, int64_t base,
			uint64_t index, uint64_t *ret)
{
	uint64_t entry = index << table->stride;
	uint64_t address = cw_arch_address(unwinder->arch, (uint64_t)table->address.offset + entry);

	if (table->kind == CW_ATOM_ENTRY && table->size == unwinder->arch->word && !base)
		return cw_relocated_pointer(unwinder, address, ret);
	if (table->kind == CW_ATOM_ENTRY) {
		if (!cw_space_read_number(unwinder->space, address, table->size, &entry))
			return false;
		if (table->is_signed || table->size == 4)
			entry = (uint64_t)cw_sign_extend(entry, table->size * 8u);
	}
	*ret = cw_arch_address(unwinder->arch, (uint64_t)base + (entry << table->shift % 64));
	return true;
}

bool cw_branch_to_table(struct cw_explorer *explorer, const struct cw_path *path,
			struct cw_value target)
{
	struct cw_unwinder *unwinder = explorer->unwinder;
	const struct cw_atom table = *cw_atom_of(unwinder, target);
	uint64_t index = 0, address, previous = 0;
	uint64_t count = path->table_size ? path->table_size : MAX_UNCHECKED_ENTRIES;
	uint64_t start = cw_arch_address(unwinder->arch, (uint64_t)table.address.offset);
	uint64_t mode = path->address & unwinder->arch->mode_bits;
	bool is_inline = !table.is_lost && table.size < 4 && cw_is_literal(unwinder, start | mode);

	if (table.is_lost || (table.kind == CW_ATOM_SCALED && !path->table_size))
		return false;
	for (; index < count && read_target(unwinder, &table, target.offset, index, &address);
	     index++) {
		uint64_t distance =
			address > path->address ? address - path->address : path->address - address;
		if (!cw_space_is_code(unwinder->space, address) ||
		    (!path->table_size && distance > MAX_UNCHECKED_DISTANCE))
			break;
		/* The further an entry lies in a table of unknown size, the likelier it is past its
		 * end. */
		uint32_t risk = path->table_size || is_inline || index < 2
					? 0
					: CW_RISK_DOUBT + (uint32_t)index / 32;
		if (address != previous)
			cw_explore_branch(explorer, path, address | mode, risk);
		previous = address;
		/* A table among the code ends where its first case begins, if not before. */
		if (table.kind == CW_ATOM_ENTRY && address > start)
			count = CW_MIN(count,
				       (cw_plain_pc(unwinder, address) - start) >> table.stride);
		if (is_inline &&
		    !cw_is_literal(unwinder, (start + ((index + 1) << table.stride)) | mode))
			count = index + 1;
	}
	return index > 0;
}
