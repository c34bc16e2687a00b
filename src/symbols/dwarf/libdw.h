#pragma once

#include "base/library.h"

#include <dwarf.h>
#include <elfutils/libdw.h>

/* Since 0.191. Earlier versions would take a .dwp package for one .dwo file, and misread it. */
bool cw_libdw_reads_packages(void);
