#include "report/site_pool.h"

#include "base/text.h"

#include <string.h>

static bool same_site(const struct cw_site *left, const struct cw_site *right)
{
	return left->pc == right->pc && left->offset == right->offset &&
	       left->line == right->line && left->inlined == right->inlined &&
	       left->is_signal_trampoline == right->is_signal_trampoline &&
	       cw_same_text(left->module, right->module) &&
	       cw_same_text(left->function, right->function) &&
	       cw_same_text(left->symbol, right->symbol) && cw_same_text(left->file, right->file);
}

static uint64_t site_key(const struct cw_site *site)
{
	uint64_t numbers[] = { site->pc, site->line, site->inlined };
	uint64_t key = cw_hash(CW_HASH_SEED, numbers, sizeof(numbers));

	return site->function ? cw_hash(key, site->function, strlen(site->function)) : key;
}

const struct cw_site *cw_site_pool_add(struct cw_site_pool *pool, const struct cw_site *site)
{
	uint64_t key = site_key(site);
	const struct cw_site *known = cw_map_get(&pool->sites, key);

	if (known && same_site(known, site))
		return known;

	struct cw_site *copy = cw_arena_copy(pool->arena, site, 1, sizeof(*site));
	if (!copy)
		return NULL;
	copy->module = cw_arena_strdup(pool->arena, site->module);
	copy->function = cw_arena_strdup(pool->arena, site->function);
	copy->symbol = cw_arena_strdup(pool->arena, site->symbol);
	copy->file = cw_arena_strdup(pool->arena, site->file);
	pool->arena->failed |= !cw_map_put(&pool->sites, key, copy);
	return copy;
}

void cw_site_pool_deinit(struct cw_site_pool *pool)
{
	cw_map_deinit(&pool->sites);
}
