#pragma once

#include "values/print.h"

extern const struct cw_printer cw_rust_printers[];
