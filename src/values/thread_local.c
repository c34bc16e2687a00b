#include "values/thread_local.h"

static const struct cw_segment *find_segment(const struct cw_elf_file *file)
{
	CW_EACH (segment, file->segments)
		if (segment->type == PT_TLS)
			return segment;
	return NULL;
}

/* The psABI fixes where the program's own block lies, from its segment's size and alignment. */
static bool find_programs_block(const struct cw_arch *arch, const struct cw_elf_file *file,
				const struct cw_segment *segment, uint64_t thread_pointer,
				uint64_t *ret)
{
	/* The alignment is the last field of a program header. */
	uint64_t header = file->segment_table.offset + (uint64_t)(segment - file->segments.items) *
							       file->segment_table.entry_size;
	struct cw_bytes field = cw_elf_bytes(
		file, header + cw_elf_record_size(file, ELF_T_PHDR) - file->word, file->word);

	if (field.size != file->word)
		return false;

	uint64_t mask = (cw_load(field.data, field.size, file->big_endian) ?: 1) - 1;
	if (arch->tls_layout == CW_TLS_BELOW) {
		*ret = thread_pointer - segment->memory_size;
		*ret -= (*ret - segment->address) & mask;
	} else {
		*ret = thread_pointer + UINT64_C(2) * file->word;
		*ret += (segment->address - *ret) & mask;
	}
	return true;
}

bool cw_thread_local_address(struct cw_value_context *context, struct cw_module *module,
			     uint64_t offset, uint64_t *ret)
{
	struct cw_space *space = context->space;
	const struct cw_arch *arch = space->dump->arch;
	const struct cw_elf_file *file = cw_module_file(space, module);
	const struct cw_segment *segment = file ? find_segment(file) : NULL;

	if (!segment || !context->thread || !arch->tls_layout ||
	    !cw_regs_has(&context->thread->regs, arch->thread_pointer))
		return false;
	/* In split DWARF, GCC gives the address of the initial value in place of the offset. */
	if (offset >= segment->memory_size)
		offset -= segment->address;

	uint64_t pointer = context->thread->regs.value[arch->thread_pointer];
	if (!pointer || offset >= segment->memory_size ||
	    !(module->is_main
		      ? find_programs_block(arch, file, segment, pointer, ret)
		      : context->find_thread_locals(space, context->symbols, module, pointer, ret)))
		return false;
	*ret += offset;
	return true;
}
