#include "unwinders/code/imports.h"

#include "base/cursor.h"
#include "modules/dynamic.h"
#include "unwinders/code/cache.h"

struct relocation {
	uint64_t slot;
	uint32_t symbol;
	bool is_lazy;
};

struct module_imports {
	const struct cw_elf_file *file;
	size_t entry_size;
	struct cw_bytes relative; /* they come first, in order, and can be very many */
	struct cw_bytes symbols, names;
	uint64_t got_pointer; /* like all addresses here, as it was linked */
	struct cw_range got;
	uint64_t first_named_slot; /* of those without relocations; 0 if there are none */
	uint64_t first_named_symbol;
	struct relocation *named;
	size_t named_count;
};

static struct cw_bytes table_at(const struct cw_module *module, const struct cw_elf_file *file,
				uint64_t tag, uint64_t size_tag)
{
	struct cw_bytes bytes = cw_dynamic_bytes(file, module->bias, tag);
	uint64_t size = cw_dynamic_value(file, size_tag);

	bytes.size = (size_t)CW_MIN(bytes.size, size);
	return bytes;
}

static void add_named(struct module_imports *imports, struct cw_bytes table, size_t from,
		      bool is_lazy)
{
	const struct cw_elf_file *file = imports->file;

	for (size_t at = from; at + imports->entry_size <= table.size; at += imports->entry_size) {
		uint64_t info = cw_load(table.data + at + file->word, file->word, file->big_endian);
		uint64_t slot = cw_load(table.data + at, file->word, file->big_endian);

		/* Most of a C++ library's relocations fill its vtables, and are slow to sort. */
		if (!is_lazy && imports->got.end && !cw_range_has(imports->got, slot))
			continue;
		imports->named[imports->named_count++] = (struct relocation){
			.slot = slot,
			.symbol = (uint32_t)(info >> (file->word == 8 ? 32 : 8)),
			.is_lazy = is_lazy,
		};
	}
}

static void find_got(const struct cw_got_layout *layout, const struct cw_module *module,
		     struct module_imports *imports)
{
	const struct cw_elf_file *file = imports->file;
	const struct cw_section *section = cw_elf_section(file, ".got");
	uint64_t start = cw_dynamic_address(file, module->bias, DT_PLTGOT);

	if (section)
		imports->got =
			(struct cw_range){ section->address, section->address + section->size };
	if (!layout->offset)
		imports->got_pointer = start;
	else if (section && section->size <= layout->reach)
		imports->got_pointer =
			section->address + layout->offset +
			(cw_dynamic_value(file, DT_JMPREL) ? layout->lazy_header : 0);
	if (layout->first_slot_tag && start) {
		imports->first_named_slot =
			start + cw_dynamic_value(file, layout->first_slot_tag) * file->word;
		imports->first_named_symbol = cw_dynamic_value(file, layout->first_symbol_tag);
	}
}

static void read_imports(struct cw_unwinder *unwinder, const struct cw_module *module,
			 struct module_imports *imports)
{
	const struct cw_elf_file *file = imports->file;
	bool has_addends =
		cw_dynamic_value(file, DT_RELA) || cw_dynamic_value(file, DT_PLTREL) == DT_RELA;
	struct cw_bytes eager = has_addends ? table_at(module, file, DT_RELA, DT_RELASZ)
					    : table_at(module, file, DT_REL, DT_RELSZ);
	struct cw_bytes lazy = table_at(module, file, DT_JMPREL, DT_PLTRELSZ);
	uint64_t relative_count = cw_dynamic_value(file, has_addends ? DT_RELACOUNT : DT_RELCOUNT);
	size_t each = file->word * (size_t)(has_addends ? 3 : 2);

	imports->entry_size = each;
	imports->relative =
		(struct cw_bytes){ eager.data,
				   (size_t)CW_MIN(relative_count, eager.size / each) * each };
	imports->symbols = cw_dynamic_bytes(file, module->bias, DT_SYMTAB);
	imports->names = table_at(module, file, DT_STRTAB, DT_STRSZ);
	find_got(&unwinder->arch->got, module, imports);
	imports->named = CW_NEW(&unwinder->arena, struct relocation,
				(eager.size - imports->relative.size + lazy.size) / each);
	if (!imports->named)
		return;
	add_named(imports, eager, imports->relative.size, false);
	add_named(imports, lazy, 0, true);
	qsort(imports->named, imports->named_count, sizeof(*imports->named), cw_compare_keys);
}

static const struct module_imports *imports_of(struct cw_unwinder *unwinder,
					       struct cw_module *module)
{
	struct module_imports *imports =
		module ? cw_map_get(&unwinder->code->imports, module->index) : NULL;

	if (module && !imports) {
		imports = CW_NEW(&unwinder->arena, struct module_imports, 1);
		if (!imports || !cw_map_put(&unwinder->code->imports, module->index, imports))
			return NULL;
		imports->file = cw_module_file(unwinder->space, module);
		if (imports->file)
			read_imports(unwinder, module, imports);
	}
	return imports && imports->file ? imports : NULL;
}

static const uint8_t *find_relative(const struct module_imports *imports, uint64_t slot)
{
	size_t low = 0, high = imports->relative.size / imports->entry_size;

	while (low < high) {
		size_t middle = low + (high - low) / 2;
		const uint8_t *entry = imports->relative.data + middle * imports->entry_size;
		uint64_t found = cw_load(entry, imports->file->word, imports->file->big_endian);
		if (found == slot)
			return entry;
		if (found < slot)
			low = middle + 1;
		else
			high = middle;
	}
	return NULL;
}

bool cw_relocated_pointer(struct cw_unwinder *unwinder, uint64_t address, uint64_t *ret)
{
	if (cw_dump_read_number(unwinder->space->dump, address, unwinder->arch->word, ret))
		return true;

	struct cw_module *module = cw_space_module_at(unwinder->space, address);
	const struct module_imports *imports = imports_of(unwinder, module);
	if (!imports)
		return false;

	const struct cw_elf_file *file = imports->file;
	const uint8_t *entry = find_relative(imports, address - module->bias);
	struct cw_cursor place =
		cw_cursor_over(cw_elf_bytes_at(file, address - module->bias), file->big_endian);
	if (entry && imports->entry_size == (size_t)3 * file->word)
		*ret = cw_load(entry + (size_t)2 * file->word, file->word, file->big_endian);
	else
		*ret = cw_take(&place, file->word);
	if (!*ret)
		return false;
	*ret += module->bias;
	return true;
}

/* Sets the name, and returns the link-time address if the module defines the symbol itself. */
static uint64_t read_symbol(const struct module_imports *imports, uint32_t index,
			    const char **ret_name)
{
	const struct cw_elf_file *file = imports->file;
	struct cw_cursor symbols = cw_cursor_over(imports->symbols, file->big_endian);
	struct cw_cursor names = cw_cursor_over(imports->names, false);
	bool wide = file->word == 8;
	uint64_t start = (uint64_t)index * (wide ? sizeof(Elf64_Sym) : sizeof(Elf32_Sym));

	cw_cursor_seek(&names, cw_take_at(&symbols, start, 4));
	*ret_name = cw_take_string(&names);

	uint64_t type = ELF32_ST_TYPE(cw_take_at(&symbols, start + (wide ? 4 : 12), 1));
	uint64_t section = cw_take_at(&symbols, start + (wide ? 6 : 14), 2);
	return section && type == STT_FUNC
		       ? cw_take_at(&symbols, start + (wide ? 8 : 4), file->word)
		       : 0;
}

static bool is_constant_after_loading(const struct module_imports *imports, uint64_t address)
{
	const struct cw_segment *relro = cw_elf_segment(imports->file, PT_GNU_RELRO);

	return cw_range_has(imports->got, address) ||
	       (relro && address - relro->address < relro->memory_size);
}

static bool find_named(const struct module_imports *imports, uint64_t address,
		       struct relocation *ret)
{
	const struct relocation *named =
		cw_find_floor(imports->named, imports->named_count, sizeof(*named), address);
	uint64_t first = imports->first_named_slot;

	if (named && named->slot == address)
		*ret = *named;
	else if (first && address >= first && cw_range_has(imports->got, address))
		*ret = (struct relocation){ address,
					    (uint32_t)(imports->first_named_symbol +
						       (address - first) / imports->file->word),
					    true };
	else
		return false;
	return true;
}

/* A function's symbol may stand for a descriptor, which begins with the address of the code. */
static uint64_t code_of(struct cw_unwinder *unwinder, struct cw_module *module, uint64_t value)
{
	const struct cw_section *descriptors =
		cw_elf_section(cw_module_file(unwinder->space, module), ".opd");
	uint64_t address = value + module->bias;

	if (descriptors && value - descriptors->address < descriptors->size &&
	    !cw_relocated_pointer(unwinder, address, &address))
		return 0;
	return address;
}

bool cw_import_at(struct cw_unwinder *unwinder, uint64_t slot, struct cw_import *ret)
{
	struct cw_module *module = cw_space_module_at(unwinder->space, slot);
	const struct module_imports *imports = imports_of(unwinder, module);
	struct relocation named = { 0 };

	if (!imports)
		return false;

	uint64_t address = slot - module->bias, target = 0;
	bool is_named = find_named(imports, address, &named);
	if (!named.is_lazy && !is_constant_after_loading(imports, address))
		return false;

	*ret = (struct cw_import){ 0 };
	if (!is_named)
		return cw_relocated_pointer(unwinder, slot, &ret->target);

	uint64_t own = named.symbol ? read_symbol(imports, named.symbol, &ret->name) : 0;
	bool is_dumped =
		!(named.is_lazy && unwinder->arch->got.stubs_are_slots) &&
		cw_dump_read_number(unwinder->space->dump, slot, unwinder->arch->word, &target);
	/* Until it is bound, a lazy slot leads back into the module's own stubs. */
	if (is_dumped && (!named.symbol || !cw_range_has(module->range, target)))
		ret->target = target;
	else if (own)
		ret->target = code_of(unwinder, module, own);
	return true;
}

uint64_t cw_got_pointer(struct cw_unwinder *unwinder, uint64_t code_address)
{
	struct cw_module *module = cw_space_module_at(unwinder->space, code_address);
	const struct module_imports *imports = imports_of(unwinder, module);

	return imports && imports->got_pointer ? imports->got_pointer + module->bias : 0;
}

bool cw_lower_stub(struct cw_unwinder *unwinder, uint64_t address, struct cw_insn *insn)
{
	const struct cw_arch *arch = unwinder->arch;
	struct cw_module *module =
		arch->got.stubs_are_slots ? cw_space_module_at(unwinder->space, address) : NULL;
	const struct module_imports *imports = imports_of(unwinder, module);
	struct relocation named;

	if (!module || !imports || !find_named(imports, address - module->bias, &named) ||
	    !named.is_lazy)
		return false;
	*insn = (struct cw_insn){ .size = arch->code_alignment,
				  .flow = CW_FLOW_JUMP,
				  .target_reg = CW_TEMP };
	cw_emit_memory(insn, CW_OP_LOAD, CW_TEMP, CW_NO_REG, (int64_t)address, arch->word);
	return true;
}

void cw_link_insn(struct cw_unwinder *unwinder, uint64_t address, struct cw_insn *insn)
{
	const struct cw_arch *arch = unwinder->arch;

	for (struct cw_op *op = insn->ops; arch->got.reach && op < insn->ops + insn->op_count;
	     op++) {
		bool is_sum = op->kind == CW_OP_SET || op->kind == CW_OP_LOAD;
		bool is_index = op->index == arch->got_register && !op->shift;
		uint64_t pointer = is_sum && (is_index || op->base == arch->got_register)
					   ? cw_got_pointer(unwinder, address)
					   : 0;
		if (pointer) {
			*(is_index ? &op->index : &op->base) = CW_NO_REG;
			op->constant = (int64_t)((uint64_t)op->constant + pointer);
		}
	}
}

/* Those that a lazy slot hides from analysis, or that leave by a jump which looks like a call. */
bool cw_is_noreturn_name(const char *name)
{
	static const char *const names[] = {
		"abort",
		"exit",
		"_exit",
		"_Exit",
		"quick_exit",
		"pthread_exit",
		"thrd_exit",
		"err",
		"errx",
		"verr",
		"verrx",
		"longjmp",
		"_longjmp",
		"siglongjmp",
		"__longjmp_chk",
		"__assert",
		"__assert_fail",
		"__assert_perror_fail",
		"__stack_chk_fail",
		"__chk_fail",
		"__fortify_fail",
		"__libc_fatal",
		"__libc_start_main",
		"__pthread_unwind_next",
		"_Unwind_Resume",
		"__cxa_end_cleanup",
		"__cxa_throw",
		"__cxa_rethrow",
		"__cxa_bad_cast",
		"__cxa_bad_typeid",
		"__cxa_call_unexpected",
		"__cxa_call_terminate",
		"__cxa_throw_bad_array_new_length",
		"_ZSt9terminatev",
		"_ZSt10unexpectedv",
		"_ZSt21__glibcxx_assert_failPKciS0_S0_",
		"_ZSt17rethrow_exceptionNSt15__exception_ptr13exception_ptrE",
	};

	for (size_t i = 0; i < CW_COUNT(names); i++)
		if (strcmp(name, names[i]) == 0)
			return true;
	return strncmp(name, "_ZSt", 4) == 0 && strstr(name, "__throw_");
}
