/* A bundle's dump. Each field is copied by name, so a new one stays out until it is added here. */
#pragma once

#include "tasks/bundle/disclosure.h"

/* A new dump with the analysis's threads, modules and stacks, and nothing else. */
struct cw_dump *cw_redact_dump(struct cw_disclosure *disclosure);
