/* From a variable's location description to the place of its bytes. */
#pragma once

#include "values/activation.h"

enum {
	CW_MAX_ASSEMBLED = 256
};

/* The bytes of a variable that has no address, from registers, constants and pieces. */
struct cw_assembled {
	uint8_t bytes[CW_MAX_ASSEMBLED];
	uint8_t presence[CW_MAX_ASSEMBLED]; /* enum cw_presence */
	/* For a whole that is CW_SYNTHETIC: the variable whose start it points to, if known. */
	Dwarf_Die pointee;
};

struct cw_place {
	const struct cw_assembled *assembled; /* NULL in memory */
	uint64_t address;                     /* or the offset in `assembled` */
	uint8_t first_bit, bits;              /* of a bit field */
};

/* The place may lie in `room`. */
struct cw_place cw_locate(const struct cw_activation *frame, Dwarf_Die *variable, size_t size,
			  struct cw_assembled *room);
enum cw_presence cw_place_read(struct cw_space *space, struct cw_place place, uint8_t *ret,
			       size_t size);
