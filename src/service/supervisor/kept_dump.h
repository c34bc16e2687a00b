/* The files of `run --keep`. Discard a file that was opened, whatever becomes of it. */
#pragma once

#include "base/file.h"
#include "report/report.h"

/* Makes the directory again if need be: the command may have cleaned it away. */
bool cw_kept_dump_open(struct cw_new_file *file, const char *directory, struct cw_error *error);
/* Names it NAME.PID.dmp, or NAME.PID.2.dmp if that is taken, and leaves that in its `path`. */
bool cw_kept_dump_commit(struct cw_new_file *file, const char *directory, const char *name,
			 pid_t pid, struct cw_error *error);
/* Writes the report beside its dump, with .json or .txt in place of .dmp. No file is replaced. */
bool cw_keep_report(const char *dump_path, const struct cw_report *report, bool as_json,
		    struct cw_error *error);
