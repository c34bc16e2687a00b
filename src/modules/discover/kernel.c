#include "modules/discover/kernel.h"

#include "dump/kernel.h"
#include "modules/discover/candidate.h"

void cw_add_kernel_modules(struct cw_space *space)
{
	const struct cw_kernel *kernel = space->dump->kernel;

	CW_EACH (own, kernel->modules) {
		/* A module's debug file is relocated to where the module lies. */
		struct cw_module_candidate candidate = { .range = own->range,
							 .placed = true,
							 .bias = own->is_image
									 ? kernel->kaslr_offset
									 : 0 };
		struct cw_module *module = cw_add_module(space, candidate);

		if (!module)
			continue;
		module->name = own->name;
		module->build_id = own->build_id;
		module->is_main = own->is_image;
		module->files->has_status = module->files->file_sought = true;
		module->files->status = CW_MODULE_IN_DUMP;
	}
	CW_EACH (module, space->modules) {
		module->index = (size_t)(module - space->modules.items);
		if (module->is_main)
			space->main = module;
	}
}
