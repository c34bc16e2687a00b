/* Writes an ELF core as gcore would: a segment only where there are bytes. */
#include "fmt/dump/elf_core.h"

#include "base/cursor.h"
#include "dump/core_format.h"
#include "dump/own_record.h"
#include "fmt/dump/parts.h"

#include <elf.h>

enum {
	FILE_PAGE_SIZE = 4096
};

static void put_note(struct cw_out *out, const char *owner, uint32_t type, struct cw_out *data)
{
	cw_put(out, 4, strlen(owner) + 1);
	cw_put(out, 4, data->bytes.count);
	cw_put(out, 4, type);
	cw_put_bytes(out, owner, strlen(owner) + 1);
	cw_put_padding(out, 4);
	cw_put_bytes(out, data->bytes.items, data->bytes.count);
	cw_put_padding(out, 4);
	data->bytes.count = 0;
}

static void put_registers(struct cw_out *data, size_t size, const struct cw_reg_layout *layout,
			  const struct cw_regs *regs)
{
	uint8_t *bytes = cw_put_zeros(data, CW_MAX(size, layout->size));

	if (bytes)
		cw_regs_store(regs, layout, bytes, data->big_endian);
}

/* The first few note types predate the kernel's own. */
static const char *owner_of(uint32_t type)
{
	return type <= NT_AUXV ? "CORE" : "LINUX";
}

static void put_thread(struct cw_out *out, struct cw_out *data, const struct cw_dump *dump,
		       const struct cw_thread *thread)
{
	const struct cw_core_layout *layout = &dump->arch->core;

	struct cw_regs raw = cw_arch_raw_registers(dump->arch, thread->regs);
	put_registers(data, layout->prstatus_size, &layout->prstatus_regs, &raw);
	cw_patch(data, 0, 4, (uint32_t)dump->signal.number);
	cw_patch(data, CW_PRSTATUS_SIGNAL, 2, (uint32_t)dump->signal.number);
	cw_patch(data, layout->prstatus_pid, 4, thread->tid);
	if (layout->prstatus_entry_value && thread->has_entry_value)
		cw_patch(data, layout->prstatus_entry_value, dump->arch->reg_size,
			 thread->entry_value);
	put_note(out, "CORE", NT_PRSTATUS, data);

	if (thread->float_registers.size) {
		cw_put_bytes(data, thread->float_registers.data, thread->float_registers.size);
		put_note(out, "CORE", NT_FPREGSET, data);
	}
	if (layout->extra_note &&
	    !(layout->extra_note == NT_FPREGSET && thread->float_registers.size)) {
		put_registers(data, 0, &layout->extra_regs, &thread->regs);
		put_note(out, owner_of(layout->extra_note), layout->extra_note, data);
	}
	if (layout->pointer_auth_note && dump->pointer_auth_bits != dump->arch->pointer_auth_bits) {
		cw_put(data, 8, dump->pointer_auth_bits);
		cw_put(data, 8, dump->pointer_auth_bits);
		put_note(out, "LINUX", layout->pointer_auth_note, data);
	}
}

static void put_prpsinfo(struct cw_out *data, const struct cw_dump *dump)
{
	const struct cw_core_layout *layout = &dump->arch->core;
	char *bytes = (char *)cw_put_zeros(data, layout->prpsinfo_size);

	if (!bytes)
		return;
	cw_patch(data, layout->prpsinfo_pid, 4, dump->pid);
	snprintf(bytes + layout->prpsinfo_name, CW_PRPSINFO_NAME_SIZE, "%s",
		 dump->name ? dump->name : "");
	snprintf(bytes + layout->prpsinfo_name + CW_PRPSINFO_NAME_SIZE, CW_PRPSINFO_ARGUMENTS_SIZE,
		 "%s", dump->cmdline ? dump->cmdline : "");
}

static void put_files(struct cw_out *data, const struct cw_dump *dump)
{
	size_t count = 0;

	cw_put(data, dump->word, 0);
	cw_put(data, dump->word, FILE_PAGE_SIZE);
	CW_EACH (mapping, dump->mappings) {
		if (!mapping->path)
			continue;
		cw_put(data, dump->word, mapping->range.start);
		cw_put(data, dump->word, mapping->range.end);
		cw_put(data, dump->word, mapping->file_offset / FILE_PAGE_SIZE);
		count++;
	}
	CW_EACH (mapping, dump->mappings)
		if (mapping->path)
			cw_put_bytes(data, mapping->path, strlen(mapping->path) + 1);
	cw_patch(data, 0, dump->word, count);
}

static void put_process(struct cw_out *out, struct cw_out *data, const struct cw_dump *dump)
{
	put_prpsinfo(data, dump);
	put_note(out, "CORE", NT_PRPSINFO, data);
	if (dump->signal.has_code) {
		uint8_t *bytes = cw_put_zeros(data, CW_SIGINFO_SIZE);
		if (bytes)
			cw_siginfo_store(dump->arch->signals, dump->word, dump->big_endian,
					 &dump->signal, bytes);
		put_note(out, "CORE", NT_SIGINFO, data);
	}
	put_files(data, dump);
	put_note(out, "CORE", NT_FILE, data);
}

static void put_notes(struct cw_out *out, const struct cw_dump *dump)
{
	struct cw_out data = { .big_endian = dump->big_endian };

	for (size_t i = 0; dump->arch && i < dump->threads.count; i++) {
		put_thread(out, &data, dump, &dump->threads.items[i]);
		if (i == 0)
			put_process(out, &data, dump);
	}
	cw_put_auxv(&data, dump);
	put_note(out, "CORE", NT_AUXV, &data);
	cw_put_own_record(&data, dump);
	put_note(out, CW_OWN_NOTE_OWNER, CW_OWN_RECORD_TYPE, &data);
	cw_vector_deinit(&data.bytes);
}

struct sizes {
	size_t header, segment, section;
};

static struct sizes sizes_for(const struct cw_dump *dump)
{
	if (dump->word == 8)
		return (struct sizes){ sizeof(Elf64_Ehdr), sizeof(Elf64_Phdr), sizeof(Elf64_Shdr) };
	return (struct sizes){ sizeof(Elf32_Ehdr), sizeof(Elf32_Phdr), sizeof(Elf32_Shdr) };
}

/* A count of segments that does not fit its field goes into a section header, which follows. */
static void put_header(struct cw_out *out, const struct cw_dump *dump, size_t segments)
{
	struct sizes sizes = sizes_for(dump);
	bool is_extended = segments >= PN_XNUM;

	cw_put_bytes(out, ELFMAG, SELFMAG);
	cw_put(out, 1, dump->word == 8 ? ELFCLASS64 : ELFCLASS32);
	cw_put(out, 1, dump->big_endian ? ELFDATA2MSB : ELFDATA2LSB);
	cw_put(out, 1, EV_CURRENT);
	cw_put_padding(out, EI_NIDENT);
	cw_put(out, 2, ET_CORE);
	cw_put(out, 2, dump->elf_machine);
	cw_put(out, 4, EV_CURRENT);
	cw_put(out, dump->word, 0); /* entry */
	cw_put(out, dump->word, sizes.header + (is_extended ? sizes.section : 0));
	cw_put(out, dump->word, is_extended ? sizes.header : 0);
	cw_put(out, 4, dump->elf_flags);
	cw_put(out, 2, sizes.header);
	cw_put(out, 2, sizes.segment);
	cw_put(out, 2, CW_MIN(segments, PN_XNUM));
	cw_put(out, 2, is_extended ? sizes.section : 0);
	cw_put(out, 2, is_extended);
	cw_put(out, 2, SHN_UNDEF);
	if (!is_extended)
		return;
	cw_put_zeros(out, sizes.section);
	cw_patch(out,
		 sizes.header + (dump->word == 8 ? offsetof(Elf64_Shdr, sh_info)
						 : offsetof(Elf32_Shdr, sh_info)),
		 4, segments);
}

static void put_segment(struct cw_out *out, const struct cw_dump *dump, uint32_t type,
			struct cw_range range, uint64_t offset)
{
	const struct cw_mapping *mapping = cw_dump_mapping_at(dump, range.start);
	unsigned access = mapping ? mapping->access : CW_READ | CW_WRITE;
	uint32_t flags = PF_R | (access & CW_WRITE ? PF_W : 0) | (access & CW_EXECUTE ? PF_X : 0);
	bool is_load = type == PT_LOAD;

	cw_put(out, 4, type);
	if (dump->word == 8)
		cw_put(out, 4, is_load ? flags : 0);
	cw_put(out, dump->word, offset);
	cw_put(out, dump->word, range.start);
	cw_put(out, dump->word, 0);
	cw_put(out, dump->word, range.end - range.start);
	cw_put(out, dump->word, is_load ? range.end - range.start : 0);
	if (dump->word == 4)
		cw_put(out, 4, is_load ? flags : 0);
	cw_put(out, dump->word, is_load ? 1 : 4);
}

static void put_front(struct cw_out *out, const struct cw_dump *dump, const cw_ranges *memory)
{
	struct cw_out notes = { .big_endian = dump->big_endian };

	put_notes(&notes, dump);
	put_header(out, dump, 1 + memory->count);

	uint64_t offset = out->bytes.count + (1 + memory->count) * sizes_for(dump).segment;
	put_segment(out, dump, PT_NOTE, (struct cw_range){ 0, notes.bytes.count }, offset);
	offset += notes.bytes.count;
	CW_EACH (range, *memory) {
		put_segment(out, dump, PT_LOAD, *range, offset);
		offset += range->end - range->start;
	}
	cw_put_bytes(out, notes.bytes.items, notes.bytes.count);
	cw_vector_deinit(&notes.bytes);
}

bool cw_write_core(FILE *out, struct cw_dump *dump, struct cw_error *error)
{
	struct cw_out front = { .big_endian = dump->big_endian };
	cw_ranges memory = { 0 };

	(void)cw_list_memory(dump, &memory);
	put_front(&front, dump, &memory);

	bool done = cw_write_with_memory(out, &front, dump, &memory, error);
	cw_vector_deinit(&front.bytes);
	cw_vector_deinit(&memory);
	return done;
}
