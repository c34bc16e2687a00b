#include "loaders/minidump/repair.h"

#include "base/text.h"
#include "loaders/process_facts.h"
#include "loaders/startup_block.h"

enum {
	MAX_MAPPINGS_OF_FILE = 64,
};

/* No stream says which bits sign a pointer. Libraries and stacks lie at the top of the rest. */
static void find_signature_bits(struct cw_dump *dump)
{
	uint64_t used = 0;

	CW_EACH (module, dump->listed_modules)
		used |= module->range.start;
	CW_EACH (thread, dump->threads)
		used |= thread->regs.value[dump->arch->sp];
	if (used >> 32)
		dump->pointer_auth_bits |= ~(UINT64_MAX >> __builtin_clzll(used));
}

static bool is_mapped_only_as_data(const struct cw_dump *dump, struct cw_range range)
{
	for (int left = MAX_MAPPINGS_OF_FILE; left && range.start < range.end; left--) {
		const struct cw_mapping *mapping = cw_dump_mapping_at(dump, range.start);

		if (!mapping || (mapping->access & CW_EXECUTE))
			return false;
		range.start = mapping->range.end;
	}
	return range.start >= range.end;
}

/* lldb ends a module with its first segment. The maps tell how far the file's others reach. */
static void lengthen_module(const struct cw_dump *dump, struct cw_listed_module *module)
{
	const struct cw_mapping *first = cw_dump_mapping_at(dump, module->range.start);

	if (!first || !first->path)
		return;

	size_t left = (size_t)(dump->mappings.items + dump->mappings.count - first);
	for (size_t i = 1; i < CW_MIN(left, MAX_MAPPINGS_OF_FILE); i++)
		if (cw_same_text(first[i].path, first->path))
			module->range.end = CW_MAX(module->range.end, first[i].range.end);
		else if (first[i].path)
			break;
}

/* Firefox's Breakpad lists every mapped file as a module, fonts and locales too. */
static void drop_data_files(struct cw_dump *dump)
{
	size_t kept = 0;

	CW_EACH (module, dump->listed_modules)
		if (module->build_id.size || !is_mapped_only_as_data(dump, module->range))
			dump->listed_modules.items[kept++] = *module;
	dump->listed_modules.count = kept;
}

void cw_repair_minidump(const struct cw_minidump *minidump)
{
	struct cw_dump *dump = minidump->dump;

	if (minidump->writer == CW_WRITER_LLDB) {
		/* Where the fault's address belongs, it puts the pc. */
		dump->signal = cw_bare_signal(dump, dump->signal.number);
		cw_forget_harmless_signal(dump);
		CW_EACH (module, dump->listed_modules)
			lengthen_module(dump, module);
	}
	drop_data_files(dump);
	cw_share_main_name(dump);
	if (dump->pointer_auth_bits)
		find_signature_bits(dump);
	if (!dump->auxv.count)
		cw_read_auxv_from_stack(dump);
	if (!dump->cmdline)
		dump->cmdline = cw_cmdline_from_stack(dump);
}
