/* libdw, and the constants of DWARF. */
#pragma once

#include <dwarf.h>
#include <elfutils/libdw.h>
