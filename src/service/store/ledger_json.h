/* A ledger to and from its file. docs/hook.md describes the fields. */
#pragma once

#include "service/store/ledger.h"

/* Reads the one in an open directory; no file gives an empty ledger, a damaged one CW_MALFORMED. */
bool cw_ledger_read(int directory, struct cw_ledger *ledger, struct cw_error *error);
/* The file's text, to be freed; NULL when memory runs out. */
char *cw_ledger_text(const struct cw_ledger *ledger);
