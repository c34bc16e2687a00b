/* VMCOREINFO: lines of KEY=VALUE, in which a kernel tells where its tables are. */
#pragma once

#include "base/util.h"

/* Empty if there is no such key. */
struct cw_bytes cw_vmcoreinfo_text(struct cw_bytes info, const char *key);
/* For a key like "SYMBOL(_stext)" or "PAGESIZE"; 0 if there is none. */
uint64_t cw_vmcoreinfo_number(struct cw_bytes info, const char *key);
