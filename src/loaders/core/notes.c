#include "loaders/core/notes.h"

#include "base/cursor.h"
#include "dump/core_format.h"
#include "dump/limits.h"
#include "dump/own_record.h"
#include "loaders/process_facts.h"

#include <elf.h>

enum {
	NOTE_HEADER_SIZE = 12,
};

struct note {
	uint32_t type;
	char owner[16];
	uint64_t offset, size; /* of its data */
};

struct reader {
	struct cw_core *core;
	struct cw_dump *dump;
	struct cw_thread *thread; /* that the notes now describe; NULL if it was left out */
	CW_VECTOR(uint8_t) buffer;
	size_t notes_seen;
	uint64_t bytes_read;
};

typedef void note_parser(struct reader *reader, struct cw_bytes data);

static void parse_prstatus(struct reader *reader, struct cw_bytes data)
{
	struct cw_dump *dump = reader->dump;
	struct cw_cursor cursor = cw_cursor_over(data, dump->big_endian);
	struct cw_thread thread = { 0 };

	reader->thread = NULL;
	if (!dump->threads.count && !reader->core->notes_cut)
		dump->arch =
			cw_arch_for_core(dump->elf_machine, dump->word, dump->elf_flags, data.size);

	int signal = (int)cw_take_at(&cursor, CW_PRSTATUS_SIGNAL, 2);
	size_t usual_pid_offset = 16 + 2 * (size_t)dump->word;
	thread.tid = (uint32_t)cw_take_at(
		&cursor, dump->arch ? dump->arch->core.prstatus_pid : usual_pid_offset, 4);
	if (cursor.failed || !cw_dump_has_room_for_thread(dump))
		return;
	if (dump->arch)
		cw_thread_load_status(dump, &thread, data);
	if (!dump->threads.count)
		dump->signal = cw_bare_signal(dump, signal);
	if (cw_vector_push(&dump->threads, thread))
		reader->thread = &dump->threads.items[dump->threads.count - 1];
}

static void parse_extra_registers(struct reader *reader, struct cw_bytes data)
{
	const struct cw_dump *dump = reader->dump;

	if (reader->thread)
		cw_regs_load(&reader->thread->regs, &dump->arch->core.extra_regs, data,
			     dump->big_endian);
}

static void parse_float_registers(struct reader *reader, struct cw_bytes data)
{
	const struct cw_arch *arch = reader->dump->arch;

	if (reader->thread && !reader->thread->float_registers.size &&
	    data.size <= CW_MAX_FLOAT_REGISTERS_SIZE)
		reader->thread->float_registers = cw_dump_keep(reader->dump, data);
	if (arch && arch->core.extra_note == NT_FPREGSET)
		parse_extra_registers(reader, data);
}

static void parse_pointer_auth(struct reader *reader, struct cw_bytes data)
{
	struct cw_cursor cursor = cw_cursor_over(data, reader->dump->big_endian);

	reader->dump->pointer_auth_bits = cw_take_at(&cursor, 8, 8);
}

/* The kernel writes one, for the first thread. gcore writes one for each. */
static void parse_siginfo(struct reader *reader, struct cw_bytes data)
{
	struct cw_dump *dump = reader->dump;
	struct cw_siginfo info;

	if (dump->threads.count <= 1 &&
	    cw_siginfo_parse(cw_dump_signals(dump), dump->word, dump->big_endian, data, &info) &&
	    info.number && (!dump->signal.number || dump->signal.number == info.number))
		dump->signal = info;
}

static void parse_prpsinfo(struct reader *reader, struct cw_bytes data)
{
	struct cw_dump *dump = reader->dump;

	if (reader->core->notes_cut || dump->name ||
	    data.size < CW_PRPSINFO_IDS_SIZE + CW_PRPSINFO_NAME_SIZE + CW_PRPSINFO_ARGUMENTS_SIZE)
		return;

	const uint8_t *arguments = data.data + data.size - CW_PRPSINFO_ARGUMENTS_SIZE;
	const uint8_t *name = arguments - CW_PRPSINFO_NAME_SIZE;
	dump->pid = (uint32_t)cw_load(name - CW_PRPSINFO_IDS_SIZE, 4, dump->big_endian);
	if (*name)
		dump->name =
			cw_arena_strndup(&dump->arena, (const char *)name, CW_PRPSINFO_NAME_SIZE);
	size_t size = strnlen((const char *)arguments, CW_PRPSINFO_ARGUMENTS_SIZE);
	dump->cmdline = cw_join_arguments(dump, (struct cw_bytes){ arguments, size });
}

static void parse_auxv(struct reader *reader, struct cw_bytes data)
{
	cw_parse_auxv(reader->dump, data);
}

static void parse_files(struct reader *reader, struct cw_bytes data)
{
	struct cw_dump *dump = reader->dump;
	struct cw_cursor names = cw_cursor_over(data, dump->big_endian);
	uint64_t count = cw_take(&names, dump->word);
	uint64_t page_size = cw_take(&names, dump->word);
	const char *path = NULL;

	if (reader->core->files.count)
		return;
	names.failed |= count > CW_MAX_MAPPINGS;
	struct cw_cursor entries = cw_take_cursor(&names, count * 3 * dump->word);
	for (; count && !names.failed; count--) {
		struct cw_mapping file = { .access = CW_ACCESS_UNKNOWN };
		const char *name = cw_take_string(&names);

		file.range.start = cw_take(&entries, dump->word);
		file.range.end = cw_take(&entries, dump->word);
		file.file_offset = cw_take(&entries, dump->word) * page_size;
		if (!*name)
			continue;
		if (!path || strcmp(path, name) != 0)
			path = cw_arena_strdup(&dump->arena, name);
		file.path = path;
		if (!path || !cw_vector_push(&reader->core->files, file))
			return;
	}
	if (names.failed && !reader->core->notes_cut)
		cw_warn(&dump->warnings, "the core's list of mapped files is damaged");
}

static void keep_own_record(struct reader *reader, struct cw_bytes data)
{
	struct cw_core *core = reader->core;

	if (!core->own_record.data)
		core->own_record = cw_dump_keep(core->dump, data);
}

static note_parser *parser_for(const struct cw_arch *arch, const struct note *note)
{
	if (note->type == CW_OWN_RECORD_TYPE && strcmp(note->owner, CW_OWN_NOTE_OWNER) == 0)
		return keep_own_record;
	if (strcmp(note->owner, "CORE") != 0 && strcmp(note->owner, "LINUX") != 0)
		return NULL;
	if (note->type == NT_FPREGSET)
		return parse_float_registers;
	if (arch && note->type && note->type == arch->core.extra_note)
		return parse_extra_registers;
	if (arch && note->type && note->type == arch->core.pointer_auth_note)
		return parse_pointer_auth;

	switch (note->type) {
	case NT_PRSTATUS:
		return parse_prstatus;
	case NT_PRPSINFO:
		return parse_prpsinfo;
	case NT_SIGINFO:
		return parse_siginfo;
	case NT_AUXV:
		return parse_auxv;
	case NT_FILE:
		return parse_files;
	default:
		return NULL;
	}
}

/* What the core is instead of a Linux process's, going by a note's owner; NULL if no sign. */
static const char *foreign_kind(const char *owner)
{
	static const struct {
		const char *owner, *kind;
	} kinds[] = {
		{ "FreeBSD", "a FreeBSD core" },     { "NetBSD-CORE", "a NetBSD core" },
		{ "OpenBSD", "an OpenBSD core" },    { "QNX", "a QNX core" },
		{ "VMCOREINFO", "a kernel's dump" }, { "QEMU", "a virtual machine's dump" },
	};

	for (size_t i = 0; i < CW_COUNT(kinds); i++)
		if (strcmp(owner, kinds[i].owner) == 0)
			return kinds[i].kind;
	return NULL;
}

static bool parse_note(struct reader *reader, const struct note *note, struct cw_error *error)
{
	struct cw_source *source = reader->core->source;
	note_parser *parse = parser_for(reader->dump->arch, note);
	const char *kind = parse ? NULL : foreign_kind(note->owner);

	if (kind)
		return cw_fail(error, CW_UNSUPPORTED,
			       "%s: only dumps of Linux processes can be read", kind);
	if (!parse || !note->size)
		return true;
	if (note->size > CW_MIN(CW_MAX_RECORD_SIZE, CW_MAX_NOTES_SIZE - reader->bytes_read)) {
		cw_warn(&reader->dump->warnings, "some of the core's notes are too large to read");
		return true;
	}
	if (!cw_vector_reserve(&reader->buffer, note->size))
		return cw_fail_memory(error);

	size_t got = source->read(source, note->offset, reader->buffer.items, (size_t)note->size);
	reader->bytes_read += got;
	reader->core->notes_cut = got < note->size;
	parse(reader, (struct cw_bytes){ reader->buffer.items, got });
	return cw_check_memory(error);
}

static uint64_t padded(uint64_t size)
{
	return (size + 3) & ~UINT64_C(3);
}

static bool read_note_header(struct cw_core *core, uint64_t at, struct note *ret)
{
	uint8_t header[NOTE_HEADER_SIZE];
	bool big_endian = core->dump->big_endian;

	if (!cw_source_read_all(core->source, at, header, sizeof(header)))
		return false;

	uint64_t owner_size = cw_load(header, 4, big_endian);
	*ret = (struct note){ .size = cw_load(header + 4, 4, big_endian),
			      .type = (uint32_t)cw_load(header + 8, 4, big_endian),
			      .offset = at + sizeof(header) + padded(owner_size) };
	return cw_source_read_all(core->source, at + sizeof(header), ret->owner,
				  (size_t)CW_MIN(owner_size, sizeof(ret->owner) - 1));
}

static bool read_segment(struct reader *reader, const struct cw_core_segment *segment,
			 struct cw_error *error)
{
	struct cw_core *core = reader->core;
	uint64_t end = CW_MIN(segment->offset + segment->file_size, INT64_MAX);
	uint64_t at = CW_MIN(segment->offset, end);

	while (at + NOTE_HEADER_SIZE <= end && !core->notes_cut) {
		struct note note;

		core->notes_cut = !read_note_header(core, at, &note);
		if (core->notes_cut)
			break;
		if (note.offset + note.size > end || reader->notes_seen++ >= CW_MAX_NOTES) {
			cw_warn(&core->dump->warnings,
				"the core's notes are damaged: some threads may be missing");
			break;
		}
		if (!parse_note(reader, &note, error))
			return false;
		at = note.offset + padded(note.size);
	}
	return true;
}

bool cw_core_read_notes(struct cw_core *core, struct cw_error *error)
{
	struct cw_dump *dump = core->dump;
	struct reader reader = { .core = core, .dump = dump };
	bool done = true;

	dump->pointer_auth_bits = dump->arch ? dump->arch->pointer_auth_bits : 0;
	CW_EACH (segment, core->notes)
		done = done && read_segment(&reader, segment, error);
	cw_vector_deinit(&reader.buffer);

	if (core->notes_come_last || dump->signal.signal == CW_SIGSTOP)
		cw_forget_harmless_signal(dump);
	/* The kernel notes the main thread's name, but gcore the first word of the command. */
	if (!core->notes_come_last)
		cw_share_main_name(dump);
	CW_EACH (thread, dump->threads)
		if (dump->arch && dump->arch->fix_registers)
			dump->arch->fix_registers(&thread->regs);
	if (!dump->arch)
		cw_warn(&dump->warnings,
			"%u-bit ELF machine %u is not supported: registers and stacks are unknown",
			dump->word * 8, dump->elf_machine);
	if (!dump->threads.count && !core->notes_cut && !core->headers_cut &&
	    !core->own_record.data)
		cw_warn(&dump->warnings, "the core describes no threads");
	return done;
}
