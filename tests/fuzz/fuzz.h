/* Fuzz targets. Each feeds any bytes to one part of the library, and aborts if that misbehaves. */
#pragma once

#include "analysis/trace.h"

/*
 * Binary files point into themselves, so moving their bytes only ruins them. Their targets take a
 * "pair": four little-endian 32-bit fields, then a dump or an index, then an ELF file.
 */
enum fuzz_pair_field {
	PAIR_FIRST_SIZE,
	PAIR_FOCUS_START, /* the offsets in the input between which it is mutated */
	PAIR_FOCUS_END,
	PAIR_CHOICES, /* picks options and addresses */
	PAIR_FIELDS,
};

enum {
	PAIR_FIELD_SIZE = 4,
	PAIR_HEADER_SIZE = PAIR_FIELDS * PAIR_FIELD_SIZE,
};

struct fuzz_pair {
	struct cw_bytes first, program;
	struct cw_range focus;
	uint32_t choices;
};

bool fuzz_split_pair(struct cw_bytes input, struct fuzz_pair *ret);

/* A target has one of the two functions. */
struct fuzz_target {
	const char *name;
	void (*run)(struct cw_bytes input);
	void (*run_pair)(const struct fuzz_pair *pair);
};

/* Exits if there is no such target. */
const struct fuzz_target *fuzz_find_target(const char *name);
void fuzz_run(const struct fuzz_target *target, struct cw_bytes input);

void fuzz_trace(const struct fuzz_pair *pair);
void fuzz_walk(const struct fuzz_pair *pair);
void fuzz_symbols(const struct fuzz_pair *pair);
void fuzz_index(const struct fuzz_pair *pair);
void fuzz_go(const struct fuzz_pair *pair);
void fuzz_breakpad(struct cw_bytes input);
void fuzz_jit(struct cw_bytes input);
void fuzz_btf(struct cw_bytes input);
void fuzz_names(struct cw_bytes input);
void fuzz_expression(struct cw_bytes input);
void fuzz_ehabi(struct cw_bytes input);
void fuzz_decoders(struct cw_bytes input);
void fuzz_printed(struct cw_bytes input);
void fuzz_rules(struct cw_bytes input);
void fuzz_saved(struct cw_bytes input);
void fuzz_triage(struct cw_bytes input);

__attribute__((noreturn)) void fuzz_fail(const char *file, int line, const char *condition);
#define EXPECT(condition) ((condition) ? (void)0 : fuzz_fail(__FILE__, __LINE__, #condition))

/* A file in memory, for what takes a path or a descriptor. */
struct fuzz_file {
	int fd;
	char path[32];
};

struct fuzz_file fuzz_file_open(struct cw_bytes bytes);
void fuzz_file_close(struct fuzz_file *file);
#define FUZZ_SCOPED_FILE(name, bytes) \
	__attribute__((cleanup(fuzz_file_close))) struct fuzz_file name = fuzz_file_open(bytes)

/* A search that finds `exe`, unless it is NULL, and none of the host's files. */
struct cw_search_options fuzz_search(const char *exe);
/* Reads a string, or NULL, to its end, for the sanitizers to see. */
void fuzz_touch(const char *text);
/* Writes every format: no control character may get through, and JSON must read back. */
void fuzz_check_report(const struct cw_report *report);
void fuzz_check_printable(const char *text, size_t size);
