#pragma once

#include "runtimes/evidence.h"

/* Concludes the crash if Py_FatalError ended the process. */
bool cw_explain_python_fatal_error(struct cw_evidence *evidence);
