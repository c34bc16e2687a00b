#include "analysis/cause/faults/fault.h"

#include "base/cursor.h"

#include <ctype.h>
#include <inttypes.h>

const char *cw_address_text(const struct cw_evidence *evidence, uint64_t address)
{
	uint8_t bytes[9] = { 0 };
	size_t letters = 0;

	cw_store(bytes, evidence->dump->word, evidence->dump->big_endian, address);
	while (bytes[letters] < 0x80 && isprint(bytes[letters]))
		letters++;
	if (letters < 8)
		return cw_arena_printf(evidence->scratch, "0x%" PRIx64, address);
	return cw_arena_printf(evidence->scratch, "0x%" PRIx64 ", which spells \"%s\"", address,
			       bytes);
}
