/* libdw serves only --locals, and linking it and what it needs would cost every report a sixth. */
#pragma once

#include "base/library.h"

#include <dwarf.h>
#include <elfutils/libdw.h>

// clang-format off
#define CW_LIBDW_FUNCTIONS(X) \
	X(dwarf_addrdie) X(dwarf_aggregate_size) X(dwarf_attr) X(dwarf_attr_integrate) \
	X(dwarf_begin_elf) X(dwarf_child) X(dwarf_cu_die) X(dwarf_cu_info) \
	X(dwarf_default_lower_bound) X(dwarf_diecu) X(dwarf_diename) X(dwarf_end) \
	X(dwarf_entrypc) X(dwarf_formaddr) X(dwarf_formblock) X(dwarf_formflag) \
	X(dwarf_formref_die) X(dwarf_formsdata) X(dwarf_formstring) X(dwarf_formudata) \
	X(dwarf_get_units) X(dwarf_getlocation) X(dwarf_getlocation_addr) \
	X(dwarf_getlocation_attr) X(dwarf_getlocation_die) X(dwarf_getlocation_implicit_value) \
	X(dwarf_hasattr) X(dwarf_hasattr_integrate) X(dwarf_haspc) X(dwarf_peel_type) \
	X(dwarf_ranges) X(dwarf_setalt) X(dwarf_siblingof) X(dwarf_srclang) X(dwarf_tag) \
	X(elf_begin) X(elf_cntl) X(elf_end) X(elf_memory) X(elf_rawfile) X(elf_version)
// clang-format on

/* Filled in once for the process, as the dynamic linker would have, and never changed. */
extern struct cw_libdw {
	CW_LIBDW_FUNCTIONS(CW_LIBRARY_POINTER)
} cw_dw;

/* Must succeed before `cw_dw` is used. Threads may call it at once. */
bool cw_libdw_load(struct cw_error *error);
/* Since 0.191. Earlier versions would take a .dwp package for one .dwo file, and misread it. */
bool cw_libdw_reads_packages(void);
