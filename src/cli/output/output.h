/*
 * The -o flag of every command. A descriptor, a pipe or a device is written through. Any other
 * file appears whole or not at all, with the mode of the one before it, and never in the place of
 * an input or of what replaceable.h rules out.
 */
#pragma once

#include "base/file.h"
#include "cli/command.h"
#include "cli/output/replaceable.h"

#include <sys/stat.h>

struct cw_output {
	FILE *stream;
	const char *path; /* as the user gave it; "-" is standard output */
	enum cw_output_kind kind;
	bool is_unmasked;
	bool is_file;            /* rather than written through */
	struct cw_new_file file; /* if so */
	struct stat before;      /* what the path led to at first; zeroed if nothing */
};

/*
 * Call it before the work, so that a refusal comes early. The operands and the other flags' files
 * are inputs. A report with no `path` goes to standard output. Discard it whatever the outcome.
 */
bool cw_output_open(struct cw_output *output, const struct cw_invocation *invocation,
		    const char *path, enum cw_output_kind kind, struct cw_error *error);
/* Fails if the output is this input, which came to light later. */
bool cw_output_check_input(const struct cw_output *output, const char *input,
			   struct cw_error *error);
/* Fails if it would replace a source file of one of the report's frames. */
bool cw_output_check_sources(const struct cw_output *output, const struct cw_report *report,
			     struct cw_error *error);
/* Puts the file in place, or flushes what is written through. */
bool cw_output_commit(struct cw_output *output, struct cw_error *error);
/* The size of the file that was committed; -1 if the output was written through. */
intmax_t cw_output_size(const struct cw_output *output);
/* Harmless after a commit. */
void cw_output_discard(struct cw_output *output);
#define CW_SCOPED_OUTPUT(name) \
	__attribute__((cleanup(cw_output_discard))) struct cw_output name = { 0 }
