/* Reads the record that dump/own_record.h describes. */
#pragma once

#include "dump/dump.h"

/* Replaces what the dump says, and sets `is_own`. A damaged record only adds a warning. */
void cw_apply_own_record(struct cw_dump *dump, struct cw_bytes record);
