#include "analysis/cause/faults/landmark.h"

enum {
	MAX_LITERAL = 1024,
	MIN_LITERAL = 2, /* characters: any small number looks like one */
};

static bool is_text_byte(uint8_t byte)
{
	return (byte >= ' ' && byte != 0x7f && byte < 0xf8) || (byte >= '\t' && byte <= '\r');
}

/* How many characters lie from the address on, or before it. */
static size_t count_text(struct cw_space *space, uint64_t address, int direction,
			 bool *ret_is_ended)
{
	size_t count = 0;
	uint8_t byte = 1;

	while (count < MAX_LITERAL && cw_space_read(space, address, &byte, 1) &&
	       is_text_byte(byte)) {
		address += (uint64_t)direction;
		count++;
	}
	*ret_is_ended = !byte || count == MAX_LITERAL;
	return count;
}

/* A constant that the program declared has a symbol. */
bool cw_is_in_string_literal(const struct cw_evidence *evidence, uint64_t address)
{
	struct cw_module *module = cw_space_module_at(evidence->space, address);
	const struct cw_elf_file *file = module ? cw_module_file(evidence->space, module) : NULL;
	const struct cw_section *constants = file ? cw_elf_section(file, ".rodata") : NULL;
	bool is_ended;

	if (!constants || address - module->bias - constants->address >= constants->size ||
	    cw_symbols_at(evidence->symbols, address, &(struct cw_symbol){ 0 }))
		return false;

	size_t length = count_text(evidence->space, address - 1, -1, &is_ended);
	length += count_text(evidence->space, address, 1, &is_ended);
	return is_ended && length >= MIN_LITERAL;
}

bool cw_is_own_stack(const struct cw_evidence *evidence, const struct cw_mapping *mapping)
{
	const struct cw_stack_frame *frame = cw_evidence_frame(evidence, 0);

	return frame && !frame->is_in_heap &&
	       cw_range_has(mapping->range, cw_evidence_sp(evidence, frame));
}

bool cw_describe_address(struct cw_evidence *evidence, uint64_t address,
			 struct cw_address_description *ret)
{
	CW_EACH_RUNTIME (runtime)
		if (runtime->describe_address && runtime->describe_address(evidence, address, ret))
			return true;
	return false;
}
