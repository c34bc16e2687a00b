#include "symbols/source_record.h"

#include "symbols/dwarf/debug_info.h"
#include "symbols/module_symbols.h"

void cw_symbols_source_record(struct cw_symbols *symbols, struct cw_module *module,
			      uint64_t address, struct cw_source_record *record)
{
	struct cw_module_symbols *own = cw_module_symbols(symbols, module);

	if (!own)
		return;
	if (cw_is_in_runtime_table(own, address)) {
		own->provider->source_record(own->runtime_table, record);
		return;
	}

	struct cw_debug_info *info = cw_module_debug_info(own);
	uint32_t unit = info ? cw_debug_info_unit_at(info, 0, address - module->bias) : CW_NONE;
	if (unit != CW_NONE)
		cw_debug_info_source_record(info, unit, record);
}
