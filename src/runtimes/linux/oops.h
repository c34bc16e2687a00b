/* The faults that a kernel's oops tells of, in the words of x86-64 and of arm64. */
#pragma once

#include "runtimes/evidence.h"
#include "runtimes/linux/last_words.h"

/* Concludes the cause and sets the message. The span must not be empty. */
void cw_explain_oops(struct cw_evidence *evidence, struct cw_log_span oops);
