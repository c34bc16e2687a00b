#include "code/imports.h"

#include "base/cursor.h"
#include "symbols/elf/import_table.h"

static const struct cw_import_table *imports_of(struct cw_code_context *code,
						struct cw_module *module)
{
	struct cw_import_table *imports = module ? cw_map_get(&code->imports, module->index) : NULL;

	if (module && !imports) {
		imports = CW_NEW(&code->arena, struct cw_import_table, 1);
		if (!imports || !cw_map_put(&code->imports, module->index, imports))
			return NULL;
		imports->file = cw_module_file(code->space, module);
		if (imports->file)
			cw_import_table_read(imports, code->arch, module->bias, &code->arena);
	}
	return imports && imports->file ? imports : NULL;
}

bool cw_relocated_pointer(struct cw_code_context *code, uint64_t address, uint64_t *ret)
{
	if (cw_dump_read_number(code->space->dump, address, code->arch->word, ret))
		return true;

	struct cw_module *module = cw_space_module_at(code->space, address);
	const struct cw_import_table *imports = imports_of(code, module);
	if (!imports)
		return false;

	const struct cw_elf_file *file = imports->file;
	struct cw_cursor stored =
		cw_cursor_over(cw_elf_bytes_at(file, address - module->bias), file->big_endian);
	if (!cw_import_table_addend(imports, address - module->bias, ret))
		*ret = cw_take(&stored, file->word);
	if (!*ret)
		return false;
	*ret += module->bias;
	return true;
}

static bool is_constant_after_loading(const struct cw_import_table *imports, uint64_t address)
{
	const struct cw_segment *relro = cw_elf_segment(imports->file, PT_GNU_RELRO);

	return cw_range_has(imports->got, address) ||
	       (relro && address - relro->address < relro->memory_size);
}

/* A function's symbol may stand for a descriptor, which begins with the address of the code. */
static uint64_t code_of(struct cw_code_context *code, struct cw_module *module, uint64_t value)
{
	const struct cw_section *descriptors =
		cw_elf_section(cw_module_file(code->space, module), ".opd");
	uint64_t address = value + module->bias;

	if (descriptors && value - descriptors->address < descriptors->size &&
	    !cw_relocated_pointer(code, address, &address))
		return 0;
	return address;
}

bool cw_import_at(struct cw_code_context *code, uint64_t slot, struct cw_import *ret)
{
	struct cw_module *module = cw_space_module_at(code->space, slot);
	const struct cw_import_table *imports = imports_of(code, module);
	struct cw_relocation named = { 0 };

	if (!imports)
		return false;

	uint64_t address = slot - module->bias, target = 0;
	bool is_named = cw_import_table_find(imports, address, &named);
	if (!named.is_lazy && !is_constant_after_loading(imports, address))
		return false;

	*ret = (struct cw_import){ 0 };
	if (!is_named)
		return cw_relocated_pointer(code, slot, &ret->target);

	uint64_t own = named.symbol ? cw_import_table_symbol(imports, named.symbol, &ret->name) : 0;
	bool is_dumped = !(named.is_lazy && code->arch->got.stubs_are_slots) &&
			 cw_dump_read_number(code->space->dump, slot, code->arch->word, &target);
	/* Until it is bound, a lazy slot leads back into the module's own stubs. */
	if (is_dumped && (!named.symbol || !cw_range_has(module->range, target)))
		ret->target = target;
	else if (own)
		ret->target = code_of(code, module, own);
	return true;
}

uint64_t cw_got_pointer(struct cw_code_context *code, uint64_t code_address)
{
	struct cw_module *module = cw_space_module_at(code->space, code_address);
	const struct cw_import_table *imports = imports_of(code, module);

	return imports && imports->got_pointer ? imports->got_pointer + module->bias : 0;
}

bool cw_lower_stub(struct cw_code_context *code, uint64_t address, struct cw_insn *insn)
{
	const struct cw_arch *arch = code->arch;
	struct cw_module *module =
		arch->got.stubs_are_slots ? cw_space_module_at(code->space, address) : NULL;
	const struct cw_import_table *imports = imports_of(code, module);
	struct cw_relocation named;

	if (!module || !imports || !cw_import_table_find(imports, address - module->bias, &named) ||
	    !named.is_lazy)
		return false;
	*insn = (struct cw_insn){ .size = arch->code_alignment,
				  .flow = CW_FLOW_JUMP,
				  .target_reg = CW_TEMP };
	cw_emit_memory(insn, CW_OP_LOAD, CW_TEMP, CW_NO_REG, (int64_t)address, arch->word);
	return true;
}

void cw_link_insn(struct cw_code_context *code, uint64_t address, struct cw_insn *insn)
{
	const struct cw_arch *arch = code->arch;

	for (struct cw_op *op = insn->ops; arch->got.reach && op < insn->ops + insn->op_count;
	     op++) {
		bool is_sum = op->kind == CW_OP_SET || op->kind == CW_OP_LOAD;
		bool is_index = op->index == arch->got_register && !op->shift;
		uint64_t pointer = is_sum && (is_index || op->base == arch->got_register)
					   ? cw_got_pointer(code, address)
					   : 0;
		if (pointer) {
			*(is_index ? &op->index : &op->base) = CW_NO_REG;
			op->constant = (int64_t)((uint64_t)op->constant + pointer);
		}
	}
}
