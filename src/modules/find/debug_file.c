#include "modules/find/debug_file.h"

#include "modules/find/debuginfod.h"
#include "modules/layout.h"
#include "modules/verify.h"

#include <lzma.h>

struct debug_hunt {
	const struct cw_elf_file *code; /* NULL if the module has no file */
	const char *link;               /* the name in .gnu_debuglink, or NULL */
	uint32_t link_checksum;
	bool symbols_suffice;
	bool saw_symbols; /* some candidate had a symbol table, but no DWARF */
};

static struct cw_cursor section_cursor(const struct cw_elf_file *file, const char *name)
{
	return cw_cursor_over(cw_section_bytes(cw_elf_section(file, name)), file->big_endian);
}

static bool has_symbols(const struct cw_elf_file *file)
{
	const struct cw_section *table = cw_elf_section(file, ".symtab");

	return table && table->unfetched.size;
}

static void read_debug_link(struct debug_hunt *state)
{
	struct cw_cursor cursor = section_cursor(state->code, ".gnu_debuglink");
	const char *name = cw_take_string(&cursor);

	state->link_checksum = (uint32_t)cw_take_at(&cursor, (cursor.pos + 3) & ~(size_t)3, 4);
	state->link = cursor.failed || !name[0] ? NULL : cw_base_name(name);
}

static bool same_code(const struct cw_elf_file *left, const struct cw_elf_file *right)
{
	struct cw_cursor one = section_cursor(left, ".text"),
			 other = section_cursor(right, ".text");

	return one.size && one.size == other.size && memcmp(one.data, other.data, one.size) == 0;
}

/* Read in pieces, so that a large file does not stay in memory for this. */
static uint32_t checksum(const struct cw_elf_file *file)
{
	uint8_t piece[32 << 10];
	uint32_t crc = 0;
	size_t size;

	for (uint64_t at = 0;
	     at < file->size && (size = cw_read_at(file->fd, piece, sizeof(piece), at)); at += size)
		crc = lzma_crc32(piece, size, crc);
	return crc;
}

static bool belongs(struct cw_hunt *hunt, struct cw_elf_file *file)
{
	const struct debug_hunt *state = hunt->context;

	if (!cw_elf_file_load(file, NULL))
		return false;
	if (hunt->build_id.size && file->build_id.size)
		return cw_build_id_matches(hunt->build_id, hunt->build_id_is_prefix,
					   file->build_id);
	if (!state->code)
		return !cw_verify(hunt->space, hunt->module, file);
	if (state->link && checksum(file) == state->link_checksum)
		return true;
	/* The same file before it was stripped. */
	return same_code(state->code, file) && !cw_verify(hunt->space, hunt->module, file);
}

static bool accept_debug_file(struct cw_hunt *hunt, struct cw_elf_file *file)
{
	struct cw_module_files *files = hunt->module->files;
	struct debug_hunt *state = hunt->context;

	if (!belongs(hunt, file)) {
		if (!files->debug_refusal && cw_elf_has_dwarf(file))
			files->debug_refusal =
				cw_arena_strdup(&hunt->space->private->arena, file->path);
		return false;
	}
	state->saw_symbols |= has_symbols(file);
	return cw_elf_has_dwarf(file) || (state->symbols_suffice && has_symbols(file));
}

/* A relative link counts from the file itself, or failing that from the symlink that led to it. */
static void hunt_beside(struct cw_hunt *hunt, const struct cw_elf_file *file, const char *link)
{
	if (hunt->found || !file->path || !link)
		return;

	const char *sysroot = hunt->space->search.sysroot;
	const char *named = cw_folder_name(&hunt->scratch, file->path);
	char *top = sysroot ? realpath(sysroot, NULL) : NULL, *real = realpath(file->path, NULL);
	const char *folders[] = { real ? cw_folder_name(&hunt->scratch, real) : NULL, named };
	const char *tops[] = { top, sysroot };

	for (size_t i = 0; i < CW_COUNT(folders); i++) {
		if (!folders[i])
			continue;
		if (!file->in_sysroot)
			cw_hunt_on_host(hunt, "%s/%s", folders[i], link);
		else if (tops[i] && cw_starts_with(folders[i], tops[i]))
			cw_hunt_in_target(hunt, "%s/%s", folders[i] + strlen(tops[i]), link);
	}
	free(real);
	free(top);
}

static void follow_debug_link(struct cw_hunt *hunt, const struct debug_hunt *state)
{
	const char *path = hunt->module->path;
	const char *loaded_from = path ? cw_folder_name(&hunt->scratch, path) : NULL;
	const char *hidden = cw_arena_printf(&hunt->scratch, ".debug/%s", state->link);

	if (loaded_from) {
		cw_hunt_in_target(hunt, "%s/%s", loaded_from, state->link);
		cw_hunt_in_target(hunt, "%s/.debug/%s", loaded_from, state->link);
		cw_hunt_in_target(hunt, CW_SYSTEM_DEBUG_FOLDER "/%s/%s", loaded_from, state->link);
	}
	hunt_beside(hunt, state->code, state->link);
	hunt_beside(hunt, state->code, hidden);

	const char *whole = cw_arena_printf(&hunt->scratch, "%s/%s",
					    loaded_from ? loaded_from : ".", state->link);
	if (whole)
		cw_hunt_by_name(hunt, whole, "");
}

static void hunt_on_disk(struct cw_hunt *hunt, const struct debug_hunt *state)
{
	const struct cw_module *module = hunt->module;
	const char *path = cw_module_own_path(module);

	if (module->is_main && hunt->space->search.exe)
		cw_hunt_on_host(hunt, "%s", hunt->space->search.exe);
	cw_hunt_in_trees(hunt, ".debug");
	if (state->link)
		follow_debug_link(hunt, state);
	cw_hunt_by_name(hunt, path, ".debug");
	cw_hunt_by_name(hunt, path, "");
	if (module->path) {
		cw_hunt_in_target(hunt, "%s.debug", path);
		cw_hunt_in_target(hunt, CW_SYSTEM_DEBUG_FOLDER "/%s.debug", path);
	}
	cw_hunt_in_trees(hunt, "");
	cw_hunt_in_loose_files(hunt);
}

static struct cw_elf_file *find_debug_file(struct cw_space *space, struct cw_module *module,
					   const struct cw_elf_file *code, bool online)
{
	struct debug_hunt state = { .code = code };
	struct cw_hunt hunt = {
		space, module, module->build_id, module->build_id_is_prefix, accept_debug_file,
		&state
	};

	if (code)
		read_debug_link(&state);
	/* A file that was accepted without a build id leads on by its own. */
	if (code && !hunt.build_id.size)
		hunt.build_id = code->build_id;

	hunt_on_disk(&hunt, &state);
	state.symbols_suffice = !code || !has_symbols(code);
	if (online)
		cw_hunt_on_servers(&hunt, CW_DOWNLOAD_DEBUG_FILE);
	if (state.saw_symbols && state.symbols_suffice)
		hunt_on_disk(&hunt, &state);

	if (hunt.found)
		cw_module_learn(space, module, hunt.found);
	return cw_hunt_finish(&hunt);
}

void cw_learn_from_debug_file(struct cw_space *space, struct cw_module *module)
{
	cw_elf_file_close(find_debug_file(space, module, NULL, false));
}

struct cw_elf_file *cw_module_debug_file(struct cw_space *space, struct cw_module *module)
{
	struct cw_module_files *files = module->files;

	if (files->debug_sought)
		return files->debug;
	files->debug_sought = true;

	struct cw_elf_file *code = cw_module_file(space, module);
	if (!code || !cw_elf_has_dwarf(code))
		files->debug = find_debug_file(space, module, code, true);
	if (!files->debug && code && (cw_elf_has_dwarf(code) || has_symbols(code)))
		files->debug = code;
	return files->debug;
}

/* Reads the link in GNU's form or in DWARF 5's; false if there is none. */
static bool read_alt_link(const struct cw_elf_file *file, const char **path, struct cw_bytes *id)
{
	struct cw_cursor cursor = section_cursor(file, ".gnu_debugaltlink");

	if (cursor.size) {
		*path = cw_take_string(&cursor);
		*id = cw_take_bytes(&cursor, cw_cursor_left(&cursor));
		return id->size;
	}
	cursor = section_cursor(file, ".debug_sup");
	cw_take(&cursor, 2); /* version */
	cw_take(&cursor, 1); /* whether this is the supplementary file itself */
	*path = cw_take_string(&cursor);
	*id = cw_take_bytes(&cursor, cw_take_uleb(&cursor));
	return id->size;
}

static bool accept_alt_file(struct cw_hunt *hunt, struct cw_elf_file *file)
{
	struct cw_bytes id;
	const char *path;

	if (!cw_elf_file_load(file, NULL))
		return false;
	if (file->build_id.size)
		return cw_build_id_matches(hunt->build_id, false, file->build_id);
	return read_alt_link(file, &path, &id) && !path[0] &&
	       cw_build_id_matches(hunt->build_id, false, id);
}

struct cw_elf_file *cw_module_alt_file(struct cw_space *space, struct cw_module *module)
{
	struct cw_module_files *files = module->files;
	struct cw_hunt hunt = { space, module, .accept = accept_alt_file };
	const char *link;

	if (files->alt_sought)
		return files->alt;
	files->alt_sought = true;

	const struct cw_elf_file *debug = cw_module_debug_file(space, module);
	if (!debug || !read_alt_link(debug, &link, &hunt.build_id))
		return NULL;

	cw_hunt_in_trees(&hunt, ".debug");
	if (link[0] == '/')
		cw_hunt_in_target(&hunt, "%s", link);
	else
		hunt_beside(&hunt, debug, link);
	cw_hunt_by_name(&hunt, link, "");
	const char *in_debug_folder = strstr(link, "/.dwz/");
	if (in_debug_folder)
		cw_hunt_by_name(&hunt, in_debug_folder, "");
	cw_hunt_in_loose_files(&hunt);
	cw_hunt_on_servers(&hunt, CW_DOWNLOAD_DEBUG_FILE);

	if (!hunt.found) {
		const char *id = cw_arena_hex(&hunt.scratch, hunt.build_id);
		files->missing_alt = cw_arena_printf(&space->private->arena, "%s (build id %s)",
						     link, id ? id : "unknown");
	}
	files->alt = cw_hunt_finish(&hunt);
	return files->alt;
}
