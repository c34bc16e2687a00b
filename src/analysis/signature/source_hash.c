#include "analysis/signature/source_hash.h"

#include "analysis/signature/terms.h"
#include "analysis/source.h"
#include "analysis/source_check.h"
#include "base/file.h"
#include "base/map.h"
#include "base/text_file.h"

#include <ctype.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
	MAX_FRAMES = 128,
	MAX_HASHED = 16,
	MAX_SOURCE = 4 * 1024 * 1024,
	MAX_NESTING = 64,
};

/* The last line that was read, after those that enclose it by their indentation. */
struct outline {
	struct {
		size_t indent;
		uint64_t hash;
	} lines[MAX_NESTING];
	size_t depth;
};

/* 0 for a line that neither runs nor encloses anything. */
static uint64_t hash_line(struct outline *outline, struct cw_bytes line)
{
	size_t indent = 0;

	while (indent < line.size && isspace(line.data[indent]))
		indent++;
	if (indent == line.size || line.data[indent] == '#' || line.data[indent] == '/' ||
	    (line.data[indent] == '{' && indent + 1 == line.size))
		return 0;
	while (outline->depth && (outline->depth == MAX_NESTING ||
				  outline->lines[outline->depth - 1].indent >= indent))
		outline->depth--;

	uint64_t hash = outline->depth ? outline->lines[outline->depth - 1].hash : CW_HASH_SEED;
	/* A function that is written on one line goes by its head. */
	for (size_t i = indent; i < line.size && (indent || line.data[i] != '{'); i++)
		if (!isspace(line.data[i]))
			hash = cw_hash(hash, &line.data[i], 1);
	outline->lines[outline->depth].indent = indent;
	outline->lines[outline->depth++].hash = hash;
	return hash;
}

/* 0 if another line has the same hash, which then tells nothing apart. */
static uint32_t hash_place(struct cw_bytes text, uint32_t line)
{
	struct outline outline = { 0 };
	struct cw_bytes rest = text;
	uint64_t hash = 0;
	size_t matches = 0;

	for (uint32_t number = 1; number <= line; number++) {
		if (!rest.size)
			return 0;
		hash = hash_line(&outline, cw_take_source_line(&rest));
	}
	for (outline.depth = 0; hash && text.size;)
		matches += hash_line(&outline, cw_take_source_line(&text)) == hash;
	return matches == 1 ? (uint32_t)(hash ^ hash >> 32) : 0;
}

/* Another user's program may name any file as its source, and must learn nothing of it. */
static bool is_source_of(const struct cw_elf_file *program, const struct stat *source)
{
	struct timespec built = program->stamp.modified, edited = source->st_mtim;
	struct stat status;

	if (fstat(program->fd, &status) ||
	    (status.st_uid != source->st_uid && status.st_uid != geteuid()))
		return false;
	return edited.tv_sec != built.tv_sec ? edited.tv_sec < built.tv_sec
					     : edited.tv_nsec <= built.tv_nsec;
}

static uint32_t hash_site(const struct cw_site *site, struct cw_space *space,
			  const struct cw_trace_options *options)
{
	CW_SCOPED_ARENA(arena);
	struct cw_module *module = cw_space_module_at(space, site->pc);
	const struct cw_elf_file *program = module ? cw_module_file(space, module) : NULL;
	int fd = program ? cw_open_source(options, site->file) : -1;
	struct stat status;

	if (fd < 0)
		return 0;

	bool fits = !fstat(fd, &status) && status.st_size <= MAX_SOURCE &&
		    is_source_of(program, &status);
	uint8_t *data = fits ? cw_arena_alloc(&arena, (size_t)status.st_size + 1, 1) : NULL;
	size_t size = data ? cw_read_at(fd, data, (size_t)status.st_size, 0) : 0;
	close(fd);
	return size ? hash_place(cw_skip_byte_order_mark((struct cw_bytes){ data, size }),
				 site->line)
		    : 0;
}

void cw_hash_sources(struct cw_report *report, struct cw_space *space,
		     const struct cw_trace_options *options)
{
	CW_SCOPED_ARENA(arena);
	struct cw_backtrace *backtrace = cw_crashed_backtrace(report);
	size_t hashed = 0;

	for (size_t i = 0; backtrace && i < CW_MIN(backtrace->count, MAX_FRAMES); i++) {
		struct cw_site *site = cw_edit_site(&backtrace->items[i]);

		if (site->file && site->line && !site->source_hash &&
		    cw_is_numbered(&arena, site) && hashed++ < MAX_HASHED)
			site->source_hash = hash_site(site, space, options);
	}
}
