#include "symbols/breakpad/store.h"

#include "base/file.h"
#include "base/text_scan.h"
#include "symbols/breakpad/text.h"

#include <dirent.h>
#include <strings.h>

enum {
	GUID_SIZE = 16,
	HEADER_LIMIT = 4096,
};

struct wanted {
	struct cw_space *space;
	const struct cw_module *module;
	struct cw_arena *arena;
	char id[2 * GUID_SIZE + 2];
	const char *build_id;
};

/* The build id's first bytes, read as a little-endian GUID, then an age that is always 0. */
static void format_id(struct cw_bytes build_id, char *id)
{
	static const uint8_t order[GUID_SIZE] = { 3, 2, 1,  0,  5,  4,  7,  6,
						  8, 9, 10, 11, 12, 13, 14, 15 };

	for (size_t i = 0; i < GUID_SIZE; i++, id += 2)
		snprintf(id, 3, "%02X", order[i] < build_id.size ? build_id.data[order[i]] : 0);
	snprintf(id, 2, "0");
}

/* Either may be cut short or padded, so only what both have can differ. */
static bool starts_alike(struct cw_bytes text, const char *hex)
{
	size_t common = CW_MIN(text.size, strlen(hex));

	return !common || strncasecmp((const char *)text.data, hex, common) == 0;
}

static bool header_matches(const struct wanted *wanted, struct cw_bytes text)
{
	struct cw_bytes line = cw_take_line(&text);
	if (!cw_bytes_are(cw_take_word(&line), "MODULE"))
		return false;
	cw_take_word(&line); /* the system */
	cw_take_word(&line); /* the processor */

	struct cw_bytes id = cw_take_word(&line);
	if (id.size != strlen(wanted->id) || !starts_alike(id, wanted->id))
		return false;
	while (text.size) {
		line = cw_take_line(&text);
		if (cw_bytes_are(cw_take_word(&line), "INFO") &&
		    cw_bytes_are(cw_take_word(&line), "CODE_ID"))
			return starts_alike(cw_take_word(&line), wanted->build_id);
	}
	return true;
}

/* `is_named_for_it`: the user will think that the file was used, so a refusal needs a word. */
static struct cw_file_view *open_if_matching(const struct wanted *wanted, const char *path,
					     bool is_named_for_it)
{
	int fd = path ? cw_open_regular(CW_HOST_ROOT, path) : -1;

	if (fd < 0)
		return NULL;

	struct cw_file_view *view = cw_file_view_adopt(fd, path, &wanted->space->watch);
	struct cw_bytes header = view ? cw_file_view_extent(view) : (struct cw_bytes){ 0 };
	header.size = CW_MIN(header.size, HEADER_LIMIT);

	struct cw_bytes text =
		cw_trimmed(cw_breakpad_plain_text(cw_file_view_fetch(view, header), wanted->arena));
	if (header_matches(wanted, text))
		return view;
	if (is_named_for_it && !cw_take_prefix(&text, "MODULE"))
		cw_warn(&wanted->space->warnings,
			"%s is not used: it does not start with a MODULE line", path);
	else if (is_named_for_it)
		cw_warn(&wanted->space->warnings, "%s is not used: %s has the Breakpad id %s", path,
			wanted->module->name, wanted->id);
	cw_file_view_close(view);
	return NULL;
}

static struct cw_file_view *open_in_store(const struct wanted *wanted, const char *directory,
					  const char *name)
{
	const char *path = cw_arena_printf(wanted->arena, "%s/%s/%s/%s.sym", directory, name,
					   wanted->id, name);

	return open_if_matching(wanted, path, true);
}

/* Stores go by a library's soname, which need not be the name that was mapped. */
static struct cw_file_view *search_directory(const struct wanted *wanted, const char *directory)
{
	DIR *entries = opendir(directory);
	struct cw_file_view *view = NULL;

	if (!entries)
		return NULL;
	for (const struct dirent *entry; !view && (entry = readdir(entries));) {
		struct cw_bytes stem = cw_bytes_of(entry->d_name);
		if (cw_take_suffix(&stem, ".sym"))
			view = open_if_matching(
				wanted,
				cw_arena_printf(wanted->arena, "%s/%s", directory, entry->d_name),
				cw_bytes_are(stem, wanted->module->name));
		else if (entry->d_type != DT_REG)
			view = open_in_store(wanted, directory, entry->d_name);
	}
	closedir(entries);
	return view;
}

struct cw_file_view *cw_breakpad_find(struct cw_space *space, const struct cw_module *module)
{
	const struct cw_search_options *search = &space->search;
	struct cw_file_view *view = NULL;

	if (!search->debug_dir_count || !module->build_id.size)
		return NULL;

	CW_SCOPED_ARENA(arena);
	struct wanted wanted = { .space = space, .module = module, .arena = &arena };
	wanted.build_id = cw_arena_hex(&arena, module->build_id);
	if (!wanted.build_id)
		return NULL;
	format_id(module->build_id, wanted.id);
	for (size_t i = 0; !view && i < search->debug_dir_count; i++)
		view = open_in_store(&wanted, search->debug_dirs[i], module->name);
	for (size_t i = 0; !view && i < search->debug_dir_count; i++)
		view = search_directory(&wanted, search->debug_dirs[i]);
	return view;
}
