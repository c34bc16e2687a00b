/* Names that another tool has demangled already. */
#pragma once

#include "base/util.h"

/* The qualified name in "void a::b<int>(char) const [clone .cold]". Others come back whole. */
struct cw_bytes cw_name_in_prototype(struct cw_bytes text);
