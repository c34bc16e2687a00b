/* Programs and debug files are mapped, so one that shrinks while it is read raises SIGBUS. */
#pragma once

/* From now on, that ends the process with a message and CW_EXIT_ERROR. */
void cw_guard_against_shrunk_files(void);
