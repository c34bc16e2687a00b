/* usage: big MEBIBYTES. A heap of linked 64-byte records that compresses about fourfold. */
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

/* Chunks of 64 KiB come from brk, so the heap precedes the stack in the core. */
enum {
	RECORDS_IN_CHUNK = 1024,
	CHUNKS_IN_MEBIBYTE = 16,
};

struct record {
	struct record *previous;
	uint64_t id, hash;
	char text[40];
};

static const char words[8][16] = { "request", "session",    "user-agent", "GET /index",
				   "timeout", "cache-miss", "ok",         "retry" };
struct record *volatile last;

static void fill(struct record *record)
{
	static uint64_t random = 88172645463325252U, id;

	random ^= random << 13;
	random ^= random >> 7;
	random ^= random << 17;
	*record = (struct record){ last, id++, random };
	memcpy(record->text, words[random & 7], 16);
	memcpy(record->text + 16, words[random >> 8 & 7], 16);
	last = record;
}

int main(int argc, char **argv)
{
	if (argc != 2)
		return 2;
	for (long left = strtol(argv[1], NULL, 10) * CHUNKS_IN_MEBIBYTE; left > 0; left--) {
		struct record *chunk = calloc(RECORDS_IN_CHUNK, sizeof(*chunk));
		if (!chunk)
			return 1;
		for (int i = 0; i < RECORDS_IN_CHUNK; i++)
			fill(&chunk[i]);
	}
	abort();
}
