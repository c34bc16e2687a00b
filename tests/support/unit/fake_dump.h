/* Lays out dump files byte by byte from the formats' specifications, sharing nothing with src/. */
#pragma once

#include "loaders/load.h"

struct fake_file {
	uint8_t *bytes;
	size_t size;
	bool big_endian;
};

/* These grow the file with zeros as needed. */
void fake_poke(struct fake_file *file, size_t at, size_t width, uint64_t value);
void fake_poke_bytes(struct fake_file *file, size_t at, const void *bytes, size_t size);

/* The first `size` bytes as a dump, or NULL and why. */
struct cw_dump *fake_load(const struct fake_file *file, size_t size, struct cw_error *error);
/* The same through an xz stream, keeping `budget` bytes in each pass. */
struct cw_dump *fake_load_compressed(const struct fake_file *file, size_t budget);

bool fake_has_warning(const struct cw_dump *dump, const char *words);
/* The named register of a thread; -1 if it is unknown. */
uint64_t fake_register(const struct cw_dump *dump, size_t thread, const char *name);
/* Loads the file cut at each byte and with each byte spoiled; returns how many gave a dump. */
size_t fake_load_all_damaged(struct fake_file *file);
