#include "symbols/spans.h"

#include "base/sort.h"
#include "unit.h"

static uint64_t next_random(uint64_t *state)
{
	*state = *state * 6364136223846793005U + 1442695040888963407U;
	return *state >> 33;
}

static uint32_t owner_by_trying_all(const cw_owned_range_vector *ranges, enum cw_winner winner,
				    uint64_t address)
{
	uint32_t best = CW_NONE;

	CW_EACH (range, *ranges) {
		bool is_better =
			winner == CW_LOWEST_OWNER_WINS ? range->owner < best : range->owner > best;
		if (address >= range->start && address < range->end &&
		    (best == CW_NONE || is_better))
			best = (uint32_t)range->owner;
	}
	return best;
}

static size_t wrong_owners(uint64_t seed, enum cw_winner winner)
{
	cw_owned_range_vector ranges = { 0 };
	cw_span_vector spans = { 0 };
	size_t wrong = 0;

	for (uint64_t left = next_random(&seed) % 24; left; left--) {
		struct cw_owned_range range = { next_random(&seed) % 80 };
		range.end = range.start + next_random(&seed) % 20;
		range.owner = next_random(&seed) % 8;
		wrong += !cw_vector_push(&ranges, range);
	}
	wrong += !cw_flatten_ranges(&ranges, winner, &spans);
	for (uint64_t address = 0; address < 102; address++) {
		const struct cw_span *span = cw_vector_floor(&spans, address);
		wrong += (span ? span->owner : CW_NONE) !=
			 owner_by_trying_all(&ranges, winner, address);
	}
	cw_vector_deinit(&ranges);
	cw_vector_deinit(&spans);
	return wrong;
}

TEST(flattened_ranges_agree_with_trying_every_range)
{
	for (uint64_t seed = 0; seed < 300; seed++) {
		CU_ASSERT_EQUAL(wrong_owners(seed, CW_LOWEST_OWNER_WINS), 0);
		CU_ASSERT_EQUAL(wrong_owners(seed, CW_HIGHEST_OWNER_WINS), 0);
	}
}

TEST(sorting_is_stable_whichever_bits_vary)
{
	static const uint64_t masks[] = { 0, 1, 0xff0, 0x8000000000000101, UINT64_MAX };
	struct {
		uint64_t key, position;
	} items[500];
	uint64_t state = 1;

	for (size_t m = 0; m < CW_COUNT(masks); m++) {
		uint64_t sum = 0;
		for (size_t i = 0; i < CW_COUNT(items); i++) {
			items[i].key = next_random(&state) << 33;
			items[i].key = (items[i].key | next_random(&state)) & masks[m];
			items[i].position = i;
			sum += items[i].key ^ i;
		}
		REQUIRE(cw_sort_by_key(items, CW_COUNT(items), sizeof(*items)));
		for (size_t i = 0; i < CW_COUNT(items); i++) {
			sum -= items[i].key ^ items[i].position;
			CU_ASSERT(i == 0 || items[i - 1].key < items[i].key ||
				  (items[i - 1].key == items[i].key &&
				   items[i - 1].position < items[i].position));
		}
		CU_ASSERT_EQUAL(sum, 0);
	}
}
