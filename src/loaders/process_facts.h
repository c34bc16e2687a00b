/* What the kernel says of a process in the same way in cores, in minidumps and in /proc. */
#pragma once

#include "dump/dump.h"

/* False, with a warning, once the dump has as many threads as it may. */
bool cw_dump_has_room_for_thread(struct cw_dump *dump);
/* A signal of which only the target's number is known. */
struct cw_siginfo cw_bare_signal(const struct cw_dump *dump, int number);
/* A debugger records why it last stopped the process, which is no crash unless it could be one. */
void cw_forget_harmless_signal(struct cw_dump *dump);
/* A process is called what its main thread is, so either name stands in for the other. */
void cw_share_main_name(struct cw_dump *dump);
/* A command line from arguments that are separated by NULs or spaces; NULL if there are none. */
const char *cw_join_arguments(struct cw_dump *dump, struct cw_bytes arguments);
void cw_parse_auxv(struct cw_dump *dump, struct cw_bytes bytes);

/* False if it is out of order or one too many. */
bool cw_append_mapping(struct cw_dump *dump, struct cw_mapping mapping);
/* The text of /proc/PID/maps. Bad lines are skipped, and make it false. */
bool cw_parse_maps(struct cw_dump *dump, const char *text);
/* The value of a field of /proc/PID/status; empty, NULL or 0 if it is not there. */
struct cw_bytes cw_status_field(struct cw_bytes status, const char *name);
const char *cw_status_text(const char *status, const char *name, struct cw_arena *arena);
uint32_t cw_status_number(const char *status, const char *name);
