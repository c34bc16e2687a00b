/* Reads the record that dump/own_record.h describes. */
#pragma once

#include "dump/dump.h"

/* Replaces what the dump says. A damaged record changes nothing, adds a warning and gives false. */
bool cw_apply_own_record(struct cw_dump *dump, struct cw_bytes record);
