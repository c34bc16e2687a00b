/* Signatures of version 1, by which the baselines and stores of that version are still matched. */
#pragma once

#include "analysis/signature/signer.h"

/* NULL when memory runs out. Clears `is_weak` if an own frame from `decisive` on is in it. */
const char *cw_version1_id(struct cw_signer *signer);
