/* Programs and debug files are mapped, so one that is truncated while it is read raises SIGBUS. */
#pragma once

/* From now on, that ends the process with a message and CW_EXIT_ERROR. */
void cw_catch_bus_errors(void);
