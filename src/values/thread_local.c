#include "values/thread_local.h"

/* The psABI fixes where the program's own block lies, from the size and alignment of its segment.
 */
static bool find_programs_block(struct cw_space *space, uint64_t thread_pointer, uint64_t *ret)
{
	const struct cw_elf_file *file = cw_module_file(space, space->main);

	for (size_t i = 0; file && i < file->segments.count; i++) {
		const struct cw_segment *segment = &file->segments.items[i];

		if (segment->type != PT_TLS)
			continue;

		/* The alignment is the last field of a program header. */
		uint64_t end = file->segment_table.offset + i * file->segment_table.entry_size +
			       cw_elf_record_size(file, ELF_T_PHDR);
		struct cw_bytes field = cw_elf_bytes(file, end - file->word, file->word);
		if (field.size != file->word)
			return false;

		uint64_t mask = (cw_load(field.data, field.size, file->big_endian) ?: 1) - 1;
		if (space->dump->arch->tls_layout == CW_TLS_BELOW) {
			*ret = thread_pointer - segment->memory_size;
			*ret -= (*ret - segment->address) & mask;
		} else {
			*ret = thread_pointer + UINT64_C(2) * file->word;
			*ret += (segment->address - *ret) & mask;
		}
		return true;
	}
	return false;
}

bool cw_thread_local_address(struct cw_value_context *context, struct cw_module *module,
			     uint64_t offset, uint64_t *ret)
{
	const struct cw_arch *arch = context->space->dump->arch;
	const struct cw_regs *regs = context->thread ? &context->thread->regs : NULL;

	if (!regs || !arch || !arch->tls_layout || !arch->thread_pointer ||
	    !cw_regs_has(regs, arch->thread_pointer))
		return false;

	uint64_t pointer = regs->value[arch->thread_pointer];
	bool is_found =
		pointer &&
		(module->is_main
			 ? find_programs_block(context->space, pointer, ret)
			 : context->find_thread_locals &&
				   context->find_thread_locals(context->space, context->symbols,
							       module, pointer, ret));
	if (is_found)
		*ret += offset;
	return is_found;
}
