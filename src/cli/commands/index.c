#include "cli/terminal.h"

#include "base/cursor.h"
#include "base/file.h"
#include "fmt/clean_text.h"
#include "runtimes/providers.h"

#include <string.h>
#include <unistd.h>

struct session {
	const struct cw_invocation *invocation;
	json_t *listed; /* NULL for text */
	struct cw_arena arena;
	CW_VECTOR(const char *) done; /* the indexes that were reported */
	int status;
};

static void list_as_json(struct session *session, const struct cw_module *module,
			 const struct cw_index_status *status)
{
	const char *build_id =
		module->build_id.size ? cw_arena_hex(&session->arena, module->build_id) : NULL;
	json_t *entry = json_pack("{s:o*, s:o*, s:s*, s:o, s:I, s:b, s:b}", "name",
				  cw_json_text(module->name), "path", cw_json_text(module->path),
				  "build_id", build_id, "index", cw_json_text(status->path), "size",
				  (json_int_t)status->size, "built", !status->was_current, "dwarf",
				  status->has_dwarf);

	if (json_array_append_new(session->listed, entry) != 0)
		session->status = cw_complain("out of memory");
}

static void list(struct session *session, const struct cw_module *module,
		 const struct cw_index_status *status)
{
	CW_EACH (path, session->done)
		if (strcmp(*path, status->path) == 0)
			return;

	const char *path = cw_arena_strdup(&session->arena, status->path);
	if (!path || !cw_vector_push(&session->done, path))
		session->status = cw_complain("out of memory");
	else if (session->listed)
		list_as_json(session, module, status);
	else
		printf("%s: %s, %.2f MB%s\n", cw_printable(&session->arena, module->name),
		       status->was_current ? "up to date" : "indexed", (double)status->size / 1e6,
		       status->has_dwarf ? "" : " (no debug information, so no source lines)");
}

static void index_module(struct session *session, struct cw_symbols *symbols,
			 struct cw_module *module)
{
	struct cw_index_status status;
	struct cw_error error;
	bool done = cw_symbols_index(symbols, module, &status, &error);

	cw_end_progress();
	if (done)
		list(session, module, &status);
	else if (error.code == CW_UNSUPPORTED)
		cw_complain("%s is left out: %s", module->name, error.message);
	else
		session->status = cw_complain("cannot index %s: %s", module->name, error.message);
}

static void index_file(struct session *session, const char *path)
{
	const struct cw_trace_options *options = &session->invocation->trace;
	struct cw_space *space;
	struct cw_error error;

	if (!cw_space_create_for_file(path, &options->search, &space, &error)) {
		session->status = cw_complain("%s", error.message);
		return;
	}

	struct cw_symbols *symbols =
		cw_symbols_create(space, cw_runtime_providers(), &options->symbols);
	if (symbols)
		index_module(session, symbols, space->main);
	else
		session->status = cw_complain("out of memory");
	cw_symbols_destroy(symbols);
	cw_space_destroy(space);
}

/* Tracing the dump shows which modules a report on it draws on. */
static void index_dump(struct session *session, const char *path)
{
	const struct cw_invocation *invocation = session->invocation;
	struct cw_analysis analysis = { 0 };
	struct cw_dump *dump = NULL;
	struct cw_error error;

	if (cw_load_dump(path, &invocation->load, &dump, &error) &&
	    cw_analyze(dump, &invocation->trace, &analysis, &error)) {
		CW_EACH (module, analysis.space->modules)
			if (cw_symbols_were_used(analysis.symbols, module))
				index_module(session, analysis.symbols, module);
	} else {
		session->status = cw_complain("%s: %s", path, error.message);
	}
	cw_analysis_deinit(&analysis);
	cw_dump_destroy(dump);
}

static bool is_module_file(const char *path)
{
	uint8_t start[EI_NIDENT + 2];
	int fd = cw_open_regular(CW_HOST_ROOT, path);

	if (fd < 0)
		return false;

	size_t size = cw_read_at(fd, start, sizeof(start), 0);
	close(fd);
	if (size != sizeof(start) || memcmp(start, ELFMAG, SELFMAG) != 0)
		return false;

	uint64_t type = cw_load(start + EI_NIDENT, 2, start[EI_DATA] == ELFDATA2MSB);
	return type == ET_EXEC || type == ET_DYN;
}

static void print_json(struct session *session)
{
	json_t *root =
		json_pack("{s:s, s:o}", "schema", "corewalk.index/1", "modules", session->listed);

	if (!root)
		session->status = cw_complain("out of memory");
	json_dumpf(root, stdout, JSON_INDENT(2));
	putchar('\n');
	json_decref(root);
}

static int run(const struct cw_invocation *invocation)
{
	struct session session = { invocation };

	if (invocation->trace.symbols.cache == CW_CACHE_OFF)
		return cw_complain("an index is kept in the cache, which --no-cache forbids");
	if (strcmp(invocation->format, "json") == 0 && !(session.listed = json_array()))
		return cw_complain("out of memory");
	for (char **path = invocation->operands; *path; path++) {
		cw_clear_out_of_memory();
		if (is_module_file(*path))
			index_file(&session, *path);
		else
			index_dump(&session, *path);
	}
	if (session.listed)
		print_json(&session);
	cw_vector_deinit(&session.done);
	cw_arena_deinit(&session.arena);
	return session.status;
}

static const char *const formats[] = { "text", "json", NULL };

const struct cw_command cw_command_index = {
	.name = "index",
	.summary = "Index programs and libraries, so that later reports take milliseconds",
	.usage = "[FLAGS] FILE...",
	.description =
		"Builds the symbol index of each ELF file, or of the modules on a dump's stacks.\n"
		"Indexes are kept in $XDG_CACHE_HOME/corewalk, which is always safe to delete and\n"
		"holds at most $COREWALK_CACHE_MB megabytes (1024 by default).",
	.examples = "corewalk index core\n"
		    "corewalk index ./app /usr/lib/x86_64-linux-gnu/libc.so.6",
	.shared_flags = CW_FLAGS_FORMAT | CW_FLAGS_SEARCH,
	.formats = formats,
	.min_operands = 1,
	.max_operands = SIZE_MAX,
	.run = run,
};
