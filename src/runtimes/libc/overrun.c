#include "runtimes/libc/overrun.h"

#include "base/cursor.h"
#include "runtimes/libc/arena.h"

#include <inttypes.h>
#include <string.h>

enum {
	MAX_WALKED_CHUNKS = 1 << 20,
	MAX_RECORDED_CHUNKS = 4096,
	MAX_SEARCHED_BLOCK = 64 * 1024,
	MAX_QUOTED = 32,
	FLAGS = 7,
};

/* The last chunks before a header that is wrong. */
struct damage {
	uint64_t earlier, last; /* 0 if there is none */
	uint64_t broken;
};

static bool is_sound(const struct cw_chunk_run *run, uint64_t top, uint64_t chunk,
		     const uint64_t header[2], uint64_t last)
{
	uint64_t size = header[1] & ~(uint64_t)FLAGS;

	if (!(header[1] & CW_PREVIOUS_IN_USE) && (!last || header[0] != chunk - last))
		return false;
	if (chunk == top)
		return size <= run->range.end - top && size + 4096 > run->range.end - top;
	return size >= CW_MIN_CHUNK && !(size % CW_CHUNK_ALIGNMENT) &&
	       !(header[1] & CW_IS_MAPPED) && size <= top - chunk;
}

enum walk_end {
	AT_TOP,
	AT_DAMAGE,
	CUT_SHORT,
};

static enum walk_end walk_chunks(struct cw_evidence *evidence, const struct cw_chunk_run *run,
				 uint64_t first, size_t *budget, struct damage *ret)
{
	struct cw_dump *dump = evidence->dump;
	uint64_t top = cw_evidence_word(evidence, run->arena, CW_ARENA_TOP);
	uint8_t bytes[CW_CHUNK_HEADER];

	*ret = (struct damage){ .broken = first };
	for (; *budget && cw_dump_read(dump, ret->broken, bytes, sizeof(bytes)) == sizeof(bytes);
	     --*budget) {
		const uint64_t header[] = { cw_load(bytes, 8, dump->big_endian),
					    cw_load(bytes + 8, 8, dump->big_endian) };

		if (!is_sound(run, top, ret->broken, header, ret->last))
			return AT_DAMAGE;
		if (ret->broken == top)
			return AT_TOP;
		*ret = (struct damage){ ret->last, ret->broken,
					ret->broken + (header[1] & ~(uint64_t)FLAGS) };
	}
	return CUT_SHORT;
}

/* Sound headers that begin inside a chunk suggest that its own size was overwritten. */
static bool covers_chunks(struct cw_evidence *evidence, const struct cw_chunk_run *run,
			  const struct damage *damage, size_t *budget)
{
	uint64_t end = CW_MIN(damage->broken, damage->last + MAX_SEARCHED_BLOCK);
	uint64_t top = cw_evidence_word(evidence, run->arena, CW_ARENA_TOP);

	for (uint64_t chunk = damage->last + CW_MIN_CHUNK; chunk < end && chunk <= top;
	     chunk += CW_CHUNK_ALIGNMENT)
		if (walk_chunks(evidence, run, chunk, budget, &(struct damage){ 0 }) == AT_TOP)
			return true;
	return false;
}

static bool is_printable(uint8_t byte)
{
	return byte >= ' ' && byte <= '~';
}

/* A chunk's header begins with the last word of the block before it. */
static void read_header(struct cw_evidence *evidence, uint64_t chunk, uint8_t ret[CW_CHUNK_HEADER])
{
	memset(ret, 0, CW_CHUNK_HEADER);
	cw_dump_read(evidence->dump, chunk, ret, CW_CHUNK_HEADER);
}

/*
 * One byte too many may leave a size that looks sound, and leads the walk astray. Then the block
 * before is to blame if it ends with a run of that byte, and the walk ends in bytes that nobody
 * wrote. If it ends with other text, or the run may match the true size by chance, either may be.
 */
static bool settle_blame(struct cw_evidence *evidence, struct damage *damage)
{
	uint8_t header[CW_CHUNK_HEADER];

	read_header(evidence, damage->last, header);
	if (!damage->earlier || evidence->dump->big_endian)
		return true;
	if (header[8] == header[7] && header[8] == header[6] && header[8] == header[5]) {
		bool is_blank = !cw_evidence_word(evidence, damage->broken, 0) &&
				!cw_evidence_word(evidence, damage->broken, 1);

		*damage = (struct damage){ 0, damage->earlier, damage->last };
		return is_blank;
	}
	return !is_printable(header[8]) || !is_printable(header[7]) || !is_printable(header[6]);
}

/* A write to the end of such a chunk is a use after free. */
static bool is_binned(const struct cw_evidence *evidence, uint64_t chunk)
{
	uint64_t next = cw_evidence_word(evidence, chunk, CW_CHUNK_LINK);

	return cw_evidence_is_data(evidence, next) &&
	       cw_evidence_word(evidence, next, CW_CHUNK_SECOND_LINK) == chunk;
}

/* A write before the next block's start leaves this one's last word, or the size's low half. */
static bool was_reached_from_before(struct cw_evidence *evidence, const struct cw_chunk_run *run,
				    const struct damage *damage)
{
	uint64_t tail = cw_evidence_word(evidence, damage->broken, 0);
	uint64_t size = cw_evidence_word(evidence, damage->broken, 1);
	uint64_t low = size & UINT32_MAX & ~(uint64_t)FLAGS;

	if (!tail || tail == damage->broken - damage->last || is_binned(evidence, damage->last))
		return false;
	return evidence->dump->big_endian || !(size >> 32) || !(size & CW_PREVIOUS_IN_USE) ||
	       low < CW_MIN_CHUNK || low % CW_CHUNK_ALIGNMENT ||
	       low > run->range.end - damage->broken;
}

static const char *written_text(struct cw_evidence *evidence, uint64_t chunk)
{
	uint8_t bytes[8 + MAX_QUOTED] = { 0 };
	size_t size = cw_dump_read(evidence->dump, chunk, bytes, sizeof(bytes)), end = 8;

	while (end < size && is_printable(bytes[end]))
		end++;
	if (!is_printable(bytes[7]) || !is_printable(bytes[6]) || (end == 8 && bytes[8]))
		return cw_arena_printf(evidence->arena, "0x%" PRIx64,
				       cw_evidence_word(evidence, chunk, 1));
	if (end == 8)
		return "a string's final null byte";
	return cw_arena_printf(evidence->arena, "\"%.*s\"%s", (int)(end - 8), bytes + 8,
			       end == sizeof(bytes) ? "..." : "");
}

/* A shrunk dump keeps the way to the damage, if that is short, and the links of the block. */
static void record_evidence(struct cw_evidence *evidence, const struct cw_chunk_run *run,
			    const struct damage *damage)
{
	walk_chunks(evidence, run, run->range.start, &(size_t){ MAX_RECORDED_CHUNKS },
		    &(struct damage){ 0 });
	is_binned(evidence, damage->last);
}

bool cw_find_overrun_block(struct cw_evidence *evidence, struct cw_heap_block *ret)
{
	struct cw_malloc_state state;
	size_t budget = MAX_WALKED_CHUNKS;

	if (!cw_find_malloc_state(evidence, &state))
		return false;
	for (size_t i = 0; i < state.arena_count; i++) {
		bool recording = evidence->dump->recording;
		struct cw_chunk_run run;
		struct damage damage;

		if (!cw_newest_run(evidence, &state, i, &run))
			continue;
		evidence->dump->recording = false;

		bool is_damaged = walk_chunks(evidence, &run, run.range.start, &budget, &damage) ==
					  AT_DAMAGE &&
				  damage.last;
		bool is_blamed = is_damaged && settle_blame(evidence, &damage) &&
				 was_reached_from_before(evidence, &run, &damage) &&
				 !covers_chunks(evidence, &run, &damage, &budget);
		evidence->dump->recording = recording;
		if (!is_blamed)
			continue;
		if (recording)
			record_evidence(evidence, &run, &damage);
		*ret = cw_block_of_chunk("overrun", damage.last, damage.broken - damage.last);
		ret->written = written_text(evidence, damage.broken);
		return true;
	}
	return false;
}
