#include "symbols/source_record.h"

#include "runtimes/go/table.h"
#include "symbols/dwarf/debug_info.h"
#include "symbols/module_symbols.h"

void cw_symbols_source_record(struct cw_symbols *symbols, struct cw_module *module,
			      uint64_t address, struct cw_source_record *record)
{
	struct cw_module_symbols *own = cw_module_symbols(symbols, module);

	if (!own)
		return;
	if (cw_module_is_go_code(own, address)) {
		cw_go_table_source_record(cw_symbols_go(symbols, module), record);
		return;
	}

	struct cw_debug_info *info = cw_module_debug_info(own);
	uint32_t unit = info ? cw_debug_info_unit_at(info, 0, address - module->bias) : CW_NONE;
	if (unit != CW_NONE)
		cw_debug_info_source_record(info, unit, record);
}
