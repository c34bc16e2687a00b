#include "service/debugger.h"

#include "fmt/dump/elf_core.h"
#include "loaders/load.h"
#include "service/lent_paths.h"
#include "service/sandbox.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

/* gdb reads neither a compressed core nor a minidump. The copy is in memory, and has no name. */
static int copy_as_core(const struct cw_incident *incident, struct cw_error *error)
{
	const struct cw_load_options load = { .stream_budget = SIZE_MAX / 4 };
	struct cw_dump *dump;

	if (!cw_load_dump_fd(incident->core, incident->core_name, &load, &dump, error))
		return -1;

	int core = memfd_create("core", 0);
	FILE *out = core < 0 ? NULL : fdopen(fcntl(core, F_DUPFD_CLOEXEC, 0), "w");
	bool done = out ? cw_write_core(out, dump, error)
			: cw_fail_errno(error, "cannot copy the core");
	if (out && fclose(out) != 0)
		done = cw_fail_errno(error, "cannot copy the core");
	cw_dump_destroy(dump);
	return done ? core : -1;
}

static bool take_rights(const struct cw_owner *owner, struct cw_arena *arena,
			struct cw_error *error)
{
	const char *terminal = cw_arena_strdup(arena, getenv("TERM"));

	if (owner->uid == geteuid())
		return true;
	clearenv();
	setenv("PATH", "/usr/local/bin:/usr/bin:/bin", true);
	setenv("TERM", terminal ?: "dumb", true);
	setenv("HOME", "/nonexistent", true);
	return cw_take_ids(owner, error);
}

/* Descriptors that gdb is to open by name must outlive the exec. */
static void pass_on(int fd)
{
	if (fd >= 0)
		fcntl(fd, F_SETFD, 0);
}

bool cw_exec_debugger(const struct cw_incident *incident, const struct cw_search_options *search,
		      const char *const *commands, struct cw_error *error)
{
	CW_SCOPED_ARENA(arena);
	struct cw_search_options files = *search;
	struct cw_lent_paths lent = cw_lend_paths(search);
	CW_VECTOR(const char *) words = { 0 };
	int core =
		take_rights(&incident->owner, &arena, error) ? copy_as_core(incident, error) : -1;

	if (core < 0)
		return false;
	cw_use_lent_paths(lent, &files, &arena);
	pass_on(lent.sysroot);
	pass_on(lent.exe);
	if (!files.sysroot && incident->root >= 0 && incident->container) {
		files.sysroot = cw_descriptor_path(&arena, incident->root);
		pass_on(incident->root);
	}
	if (!files.exe && incident->label.exe)
		files.exe =
			cw_arena_printf(&arena, "%s%s", files.sysroot ?: "", incident->label.exe);

	const char *directories = "/usr/lib/debug";
	for (size_t i = 0; directories && i < files.debug_dir_count; i++)
		directories = cw_arena_printf(&arena, "%s:%s", directories, files.debug_dirs[i]);
	cw_vector_push(&words, "gdb");
	cw_vector_push(&words, "--quiet");
	cw_vector_push(&words, cw_arena_printf(&arena, "-iex=set debug-file-directory %s",
					       directories ?: ""));
	if (files.sysroot)
		cw_vector_push(&words,
			       cw_arena_printf(&arena, "-iex=set sysroot %s", files.sysroot));
	if (files.exe)
		cw_vector_push(&words, cw_arena_printf(&arena, "--se=%s", files.exe));
	cw_vector_push(&words, cw_arena_printf(&arena, "--core=/proc/self/fd/%d", core));
	for (; *commands; commands++)
		cw_vector_push(&words, cw_arena_printf(&arena, "-ex=%s", *commands));
	cw_vector_push(&words, NULL);
	if (cw_check_memory(error)) {
		execvp("gdb", (char *const *)words.items);
		cw_error_set_errno(error, "cannot run gdb");
	}
	cw_vector_deinit(&words);
	return false;
}
