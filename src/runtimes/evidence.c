#include "runtimes/evidence.h"

#include "base/cursor.h"
#include "code/cache.h"
#include "code/call_site.h"

#include <fnmatch.h>
#include <stdio.h>

enum {
	MAX_MESSAGE = 4096,
	NEAR_FRAMES = 32, /* no runtime takes more calls than this to die */
	RECENT_STACK = 2048,
	MAX_CATCHER_DEPTH = 4096,
	HEAP_START = 1024 * 1024,
};

struct cw_scene cw_scene_of(struct cw_analysis *analysis, const struct cw_traced_thread *thread,
			    struct cw_arena *scratch)
{
	return (struct cw_scene){
		.space = analysis->space,
		.symbols = analysis->symbols,
		.unwinder = analysis->unwinder,
		.dump = analysis->dump,
		.thread = thread,
		.crash = &analysis->report->crash,
		.arena = &analysis->report->arena,
		.scratch = scratch,
		.signal = analysis->dump->signal,
	};
}

bool cw_conclude(struct cw_scene *scene, const char *kind, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	scene->crash->kind = kind;
	scene->crash->summary = cw_arena_vprintf(scene->arena, format, arguments);
	va_end(arguments);
	return true;
}

void cw_set_message(struct cw_scene *scene, const char *text)
{
	size_t length = text ? strlen(text) : 0;

	while (length && text[length - 1] == '\n')
		length--;
	if (length)
		scene->crash->message = cw_arena_strndup(scene->arena, text, length);
}

const struct cw_stack_frame *cw_scene_frame(const struct cw_scene *scene, size_t depth)
{
	const struct cw_stack *stack = &scene->thread->stack;

	if (scene->origin + depth >= stack->frames.count)
		return NULL;
	return &stack->frames.items[scene->origin + depth];
}

uint64_t cw_scene_sp(const struct cw_scene *scene, const struct cw_stack_frame *frame)
{
	return frame->sp + scene->dump->arch->stack_bias;
}

uint64_t cw_scene_pc(const struct cw_scene *scene, const struct cw_stack_frame *frame)
{
	const struct cw_arch *arch = scene->dump->arch;

	return frame->pc | (frame->regs ? frame->regs->value[arch->pc] & arch->mode_bits : 0);
}

bool cw_scene_entry(const struct cw_scene *scene, size_t depth, uint64_t *ret)
{
	const struct cw_stack_frame *caller = cw_scene_frame(scene, depth + 1);
	struct cw_call_site call;

	if (!caller || caller->gap || !cw_code_begin(scene->unwinder) ||
	    !cw_call_before(scene->unwinder, cw_scene_pc(scene, caller), &call))
		return false;
	*ret = call.callee;
	return true;
}

bool cw_scene_depth_of(const struct cw_scene *scene, uint64_t identity, size_t *ret)
{
	uint64_t sp = identity - (uint64_t)scene->dump->arch->cfa_offset;

	for (*ret = 1; *ret < MAX_CATCHER_DEPTH && cw_scene_frame(scene, *ret); ++*ret) {
		if (cw_scene_frame(scene, *ret)->sp == sp)
			return true;
	}
	return false;
}

static bool is_listing_of(const struct cw_traced_thread *thread, size_t listed, size_t physical)
{
	return thread->physical[listed] == physical &&
	       thread->listed->frames.items[listed].method != CW_METHOD_TAILCALL;
}

size_t cw_scene_listed(const struct cw_scene *scene, size_t physical)
{
	for (size_t i = 0; i < scene->thread->listed->frames.count; i++) {
		if (is_listing_of(scene->thread, i, physical))
			return i;
	}
	return 0;
}

const char *cw_scene_function(const struct cw_scene *scene, size_t depth)
{
	const struct cw_stack_frame *frame = cw_scene_frame(scene, depth);

	if (!frame)
		return NULL;
	struct cw_places places = cw_symbols_lookup(scene->symbols, cw_lookup_address(frame));
	return places.count ? places.items[places.count - 1].function : NULL;
}

static bool matches(const char *patterns, const char *name)
{
	while (name && *patterns) {
		char pattern[96];
		int length = (int)strcspn(patterns, " ");

		snprintf(pattern, sizeof(pattern), "%.*s", length, patterns);
		if (!fnmatch(pattern, name, 0))
			return true;
		patterns += length + (patterns[length] == ' ');
	}
	return false;
}

const struct cw_site *cw_scene_find(const struct cw_scene *scene, const char *patterns,
				    size_t *depth)
{
	const struct cw_traced_thread *thread = scene->thread;

	for (size_t i = 0; i < thread->listed->frames.count; i++) {
		const struct cw_site *site = thread->listed->frames.items[i].site;

		if (thread->physical[i] < scene->origin)
			continue;
		/* What a signal interrupted is not why its handler dies. */
		if (thread->physical[i] >= scene->origin + NEAR_FRAMES ||
		    site->is_signal_trampoline)
			break;
		if (matches(patterns, site->function)) {
			if (depth)
				*depth = thread->physical[i] - scene->origin;
			return site;
		}
	}
	return NULL;
}

struct cw_range cw_scene_stack(const struct cw_scene *scene, size_t depth, size_t count)
{
	const struct cw_stack_frame *inner = cw_scene_frame(scene, depth);

	if (!inner)
		return (struct cw_range){ 0 };
	count = CW_MIN(count, scene->thread->stack.frames.count - 1 - scene->origin - depth);
	uint64_t outer = cw_scene_sp(scene, cw_scene_frame(scene, depth + count));
	uint64_t sp = cw_scene_sp(scene, inner);
	return (struct cw_range){ CW_MIN(sp, outer), CW_MAX(sp, outer) };
}

struct cw_range cw_scene_recent_stack(const struct cw_scene *scene, size_t count)
{
	struct cw_range range = cw_scene_stack(scene, 0, count);

	if (scene->dump->arch->stack_grows_up)
		range.end += RECENT_STACK;
	else
		range.start -= CW_MIN(range.start, RECENT_STACK);
	return range;
}

uint64_t cw_scene_word(const struct cw_scene *scene, uint64_t address, int index)
{
	uint64_t at = address + (uint64_t)index * scene->dump->word, value;

	return cw_space_read_number(scene->space, at, scene->dump->word, &value) ? value : 0;
}

const char *cw_scene_text(const struct cw_scene *scene, uint64_t address, uint64_t size)
{
	size_t kept = (size_t)CW_MIN(size, MAX_MESSAGE);
	char *text = CW_NEW(scene->scratch, char, kept + 1);

	return text && cw_space_read(scene->space, address, text, kept) == kept ? text : NULL;
}

const char *cw_scene_string(const struct cw_scene *scene, uint64_t address)
{
	return cw_space_read_string(scene->space, address, MAX_MESSAGE, scene->scratch);
}

bool cw_scene_is_data(const struct cw_scene *scene, uint64_t address)
{
	const struct cw_mapping *mapping = cw_dump_mapping_at(scene->dump, address);

	if (!mapping)
		return address >= CW_NULL_ZONE && !scene->dump->mappings_complete;
	return mapping->access & (CW_WRITE | CW_ACCESS_UNKNOWN);
}

/* A shrunk dump has holes in its stacks, so the search goes from one dumped stretch to the next. */
static bool search_memory(struct cw_scene *scene, struct cw_range range, cw_clue_fn *judge,
			  void *context, uint64_t *slot, uint64_t *value)
{
	struct cw_dump *dump = scene->dump;
	struct cw_range dumped;
	uint8_t chunk[1024];

	for (uint64_t at = range.start; at < range.end && cw_dump_next_range(dump, at, &dumped);) {
		at = CW_MAX(at, dumped.start);
		at += -at % dump->word;
		if (at >= range.end || at < range.start)
			break;
		size_t got = cw_dump_read(dump, at, chunk, CW_MIN(sizeof(chunk), range.end - at));

		for (size_t i = 0; i + dump->word <= got; i += dump->word) {
			*slot = at + i;
			*value = cw_load(chunk + i, dump->word, dump->big_endian);
			if (*value && judge(scene, *slot, *value, context))
				return true;
		}
		at = got ? at + got : CW_MAX(dumped.end, at + 1);
	}
	return false;
}

static bool search_registers(struct cw_scene *scene, cw_clue_fn *judge, void *context,
			     uint64_t *slot, uint64_t *value)
{
	const struct cw_regs *regs = cw_scene_frame(scene, 0)->regs;

	*slot = 0;
	for (unsigned reg = 0; regs && reg < CW_MAX_REGS; reg++) {
		*value = regs->value[reg];
		if (cw_regs_has(regs, reg) && *value && judge(scene, 0, *value, context))
			return true;
	}
	return false;
}

bool cw_scene_search(struct cw_scene *scene, struct cw_range range, cw_clue_fn *judge,
		     void *context)
{
	bool recording = scene->dump->recording;
	uint64_t slot, value;

	if (range.end - range.start > CW_MAX_SEARCH && scene->dump->arch->stack_grows_up)
		range.start = range.end - CW_MAX_SEARCH;
	else if (range.end - range.start > CW_MAX_SEARCH)
		range.end = range.start + CW_MAX_SEARCH;

	scene->dump->recording = false;
	bool found = search_memory(scene, range, judge, context, &slot, &value) ||
		     search_registers(scene, judge, context, &slot, &value);
	scene->dump->recording = recording;
	if (found && recording)
		judge(scene, slot, slot ? cw_scene_word(scene, slot, 0) : value, context);
	return found;
}

/* Searches what lies between two offsets in each mapping that may be a heap. */
static bool search_heaps(struct cw_scene *scene, struct cw_range offsets, uint64_t budget,
			 cw_clue_fn *judge, void *context)
{
	CW_EACH (mapping, scene->dump->mappings) {
		uint64_t start = mapping->range.start;
		uint64_t end = CW_MIN(mapping->range.end - start, offsets.end);

		if (!(mapping->access & CW_WRITE) || (mapping->path && *mapping->path == '/'))
			continue;
		for (uint64_t at = offsets.start; at < end && budget >= CW_MAX_SEARCH;
		     at += CW_MAX_SEARCH, budget -= CW_MAX_SEARCH) {
			struct cw_range part = { start + at,
						 start + CW_MIN(at + CW_MAX_SEARCH, end) };

			if (cw_scene_search(scene, part, judge, context))
				return true;
		}
	}
	return false;
}

bool cw_scene_search_heaps(struct cw_scene *scene, uint64_t budget, cw_clue_fn *judge,
			   void *context)
{
	return search_heaps(scene, (struct cw_range){ 0, HEAP_START }, budget / 2, judge,
			    context) ||
	       search_heaps(scene, (struct cw_range){ HEAP_START, UINT64_MAX }, budget / 2, judge,
			    context);
}
