/* Chooses the frames that name a kernel's bug. */
#pragma once

#include "analysis/signature/signer.h"

void cw_choose_kernel_terms(struct cw_signer *signer);
