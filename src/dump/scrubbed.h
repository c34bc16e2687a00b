/* What a dump that corewalk wrote has in place of the environment's values. */
#pragma once

/*
 * Text stays text of the same length, and a pointer that was overwritten with text stays as bad as
 * it was, so the cause is found as before.
 */
#define CW_SCRUBBED_BYTE '*'
