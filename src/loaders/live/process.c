#include "loaders/live/process.h"

#include "base/cursor.h"
#include "base/file.h"
#include "base/text_scan.h"
#include "dump/process_layout.h"
#include "loaders/live/memory.h"
#include "loaders/live/pause.h"
#include "loaders/process_facts.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <unistd.h>

enum {
	MAX_NOTE_SIZE = 1024,
	HEADER_SIZE = 4096,
	STAT_START_FIELD = 22,
	STAT_ENVIRONMENT_FIELD = 50,
};

struct live {
	struct cw_dump *dump;
	struct cw_arena scratch;
	int process; /* its directory in /proc */
	int thread;  /* that of a living thread: the main thread may have ended */
	int root;
	cw_tids tids;
	cw_stopped_process_fn *visit; /* or NULL */
	void *context;
};

static int open_directory(int parent, const char *prefix, pid_t id)
{
	char path[32];

	snprintf(path, sizeof(path), "%s/%d", prefix, id);
	return openat(parent, path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
}

static bool fail_to_read(const char *what, struct cw_error *error)
{
	if (errno == ENOENT || errno == ESRCH)
		return cw_fail(error, CW_SYSTEM, "it has exited");
	if (errno == EACCES || errno == EPERM)
		return cw_fail(error, CW_SYSTEM,
			       "no permission to read its %s; run as its owner or as root, or see "
			       "kernel.yama.ptrace_scope",
			       what);
	return cw_fail_errno(error, "cannot read its %s", what);
}

static uint32_t last_number(const char *status, const char *field)
{
	struct cw_bytes numbers = cw_status_field(cw_bytes_of(status), field);
	uint64_t last = 0;

	while (cw_take_number(&numbers, 10, &last))
		continue;
	return (uint32_t)last;
}

static bool open_process(struct live *live, pid_t pid, struct cw_error *error)
{
	struct cw_dump *dump = live->dump;

	live->process = open_directory(AT_FDCWD, "/proc", pid);
	if (live->process < 0)
		return errno == ENOENT ? cw_fail(error, CW_SYSTEM, "no such process")
				       : fail_to_read("folder in /proc", error);

	const char *status =
		(const char *)cw_proc_read(live->process, "status", &live->scratch).data;
	if (!status || !cw_proc_list_threads(live->process, &live->tids))
		return fail_to_read("status", error);
	dump->format = CW_DUMP_LIVE;
	dump->pid = cw_status_number(status, "Tgid");
	dump->live.pid = last_number(status, "NStgid");
	if (!dump->live.pid)
		dump->live.pid = dump->pid;
	dump->live.uid = last_number(status, "Uid");
	dump->path = cw_arena_printf(&dump->arena, "/proc/%" PRIu32, dump->pid);
	/* It has an address space, and so a size, unless it is the kernel's or has ended. */
	if (!cw_status_number(status, "VmSize") && cw_proc_thread_state(live->process, pid))
		return cw_fail(error, CW_UNSUPPORTED, "it is a kernel thread, or is exiting");
	return true;
}

/* The program's ELF header names the target, which need not be ours. */
static bool read_target(struct live *live, struct cw_error *error)
{
	struct cw_dump *dump = live->dump;
	uint8_t header[sizeof(Elf64_Ehdr)] = { 0 };
	int fd = openat(live->thread, "exe", O_RDONLY | O_CLOEXEC);

	if (fd < 0)
		return fail_to_read("program", error);
	cw_read_at(fd, header, sizeof(header), 0);
	close(fd);

	dump->word = header[EI_CLASS] == ELFCLASS64 ? 8 : 4;
	dump->big_endian = header[EI_DATA] == ELFDATA2MSB;
	size_t flags =
		dump->word == 8 ? offsetof(Elf64_Ehdr, e_flags) : offsetof(Elf32_Ehdr, e_flags);
	dump->elf_flags = (uint32_t)cw_load(header + flags, 4, dump->big_endian);
	dump->elf_machine =
		(uint16_t)cw_load(header + offsetof(Elf64_Ehdr, e_machine), 2, dump->big_endian);
	dump->arch = cw_arch_for_elf(dump->elf_machine, dump->word, dump->elf_flags);
	if (!dump->arch)
		return cw_fail(error, CW_UNSUPPORTED, "its ELF machine, %u, is not supported",
			       dump->elf_machine);
	dump->pointer_auth_bits = dump->arch->pointer_auth_bits;
	return true;
}

static void read_start_and_environment(struct live *live)
{
	const char *stat = (const char *)cw_proc_read(live->thread, "stat", &live->scratch).data;
	const char *field = stat ? strrchr(stat, ')') : NULL; /* the end of the second */
	char *end;

	for (int number = 2; field && number < STAT_ENVIRONMENT_FIELD; number++) {
		if (number == STAT_START_FIELD)
			live->dump->live.seconds_from_boot =
				strtoull(field, NULL, 10) / (uint64_t)sysconf(_SC_CLK_TCK);
		field = strchr(field + 1, ' ');
	}
	if (!field)
		return;
	live->dump->environment.start = strtoull(field, &end, 10);
	live->dump->environment.end = strtoull(end, NULL, 10);
}

static bool open_memory(struct live *live, struct cw_error *error)
{
	int mem = openat(live->thread, "mem", O_RDONLY | O_CLOEXEC);

	if (mem < 0)
		return fail_to_read("memory", error);

	int root = openat(live->thread, "root", O_PATH | O_DIRECTORY | O_CLOEXEC);
	live->root = CW_MAX(root, 0);
	return cw_live_memory_create(live->dump, mem, live->root) || cw_fail_memory(error);
}

static bool read_mappings(struct live *live, struct cw_error *error)
{
	struct cw_bytes text = cw_proc_read(live->thread, "maps", &live->scratch);

	if (!text.data)
		return fail_to_read("mappings", error);
	live->dump->mappings_complete = cw_parse_maps(live->dump, (const char *)text.data);
	return live->dump->mappings.count || cw_fail(error, CW_SYSTEM, "it has exited");
}

static bool read_process(struct live *live, const cw_tids *tids, struct cw_error *error)
{
	struct cw_dump *dump = live->dump;

	errno = ESRCH;
	CW_EACH (tid, *tids)
		if (live->thread < 0 && cw_proc_thread_state(live->process, *tid))
			live->thread = open_directory(live->process, "task", *tid);
	if (live->thread < 0)
		return fail_to_read("threads", error);
	if (!read_target(live, error) || !open_memory(live, error) || !read_mappings(live, error))
		return false;
	read_start_and_environment(live);
	dump->cmdline =
		cw_join_arguments(dump, cw_proc_read(live->thread, "cmdline", &live->scratch));
	cw_parse_auxv(dump, cw_proc_read(live->thread, "auxv", &live->scratch));
	return true;
}

/* Returns the size of what it got, as the note of that type in a core would hold it. */
static size_t get_note(pid_t tid, uint32_t type, uint8_t *bytes, size_t size)
{
	struct iovec room = { bytes, size };

	return ptrace(PTRACE_GETREGSET, tid, (long)type, &room) == 0 ? room.iov_len : 0;
}

static bool read_registers(struct cw_dump *dump, struct cw_thread *thread)
{
	const struct cw_core_layout *layout = &dump->arch->core;
	/* In NT_PRSTATUS, four ids and four times come first. */
	size_t start = layout->prstatus_pid + 4 * sizeof(uint32_t) + (size_t)dump->word * 2 * 4;
	uint8_t bytes[2 * MAX_NOTE_SIZE] = { 0 };
	pid_t tid = (pid_t)thread->tid;
	size_t size = get_note(tid, NT_PRSTATUS, bytes + start, MAX_NOTE_SIZE);

	if (!size)
		return false;
	cw_thread_load_status(dump, thread, (struct cw_bytes){ bytes, start + size });
	size = layout->extra_note ? get_note(tid, layout->extra_note, bytes, MAX_NOTE_SIZE) : 0;
	cw_regs_load(&thread->regs, &layout->extra_regs, (struct cw_bytes){ bytes, size },
		     dump->big_endian);
	size = get_note(tid, NT_FPREGSET, bytes, MAX_NOTE_SIZE);
	thread->float_registers = cw_dump_keep(dump, (struct cw_bytes){ bytes, size });
	if (layout->pointer_auth_note && get_note(tid, layout->pointer_auth_note, bytes, 16) == 16)
		dump->pointer_auth_bits = cw_load(bytes + 8, 8, dump->big_endian);
	return true;
}

/* For a thread that is blocked in the kernel, its "syscall" file ends with these two. */
static void read_sp_and_pc(struct live *live, struct cw_thread *thread)
{
	const struct cw_arch *arch = live->dump->arch;
	const char *text = cw_proc_read_of_thread(live->process, (pid_t)thread->tid, "syscall",
						  &live->scratch);
	const char *pc = strrchr(text, ' ');
	const char *sp = pc ? memrchr(text, ' ', (size_t)(pc - text)) : NULL;

	if (sp) {
		cw_regs_set(&thread->regs, arch->sp, strtoull(sp, NULL, 16));
		cw_regs_set(&thread->regs, arch->pc, strtoull(pc, NULL, 16));
	}
	cw_warn(&live->dump->warnings, "thread %" PRIu32 " could not be stopped%s: %s", thread->tid,
		cw_proc_thread_state(live->process, (pid_t)thread->tid) == 'D'
			? " (it is in uninterruptible sleep)"
			: "",
		sp ? "of its registers only the pc and the stack pointer are known"
		   : "its registers are unknown");
}

static const char *read_name(struct live *live, pid_t tid)
{
	const char *text = cw_proc_read_of_thread(live->process, tid, "comm", &live->scratch);

	return *text ? cw_arena_strndup(&live->dump->arena, text, strlen(text) - 1) : NULL;
}

static void add_thread(struct live *live, pid_t tid)
{
	struct cw_dump *dump = live->dump;
	struct cw_thread thread = { .tid = (uint32_t)tid };

	if (!read_registers(dump, &thread)) {
		if (!cw_proc_thread_state(live->process, tid))
			return;
		read_sp_and_pc(live, &thread);
	}
	if (dump->arch->fix_registers)
		dump->arch->fix_registers(&thread.regs);
	thread.name = read_name(live, tid);
	if (cw_dump_has_room_for_thread(dump))
		cw_vector_push(&dump->threads, thread);
}

/* Where the threads share a mapping, as fibers do, their stacks overlap. */
static void snapshot_stacks(struct cw_dump *dump)
{
	cw_ranges stacks = { 0 };
	uint64_t sp;

	CW_EACH (thread, dump->threads)
		if (cw_thread_sp(dump, thread, &sp))
			cw_ranges_add(&stacks, cw_stack_in_use(dump, sp));
	cw_ranges_merge(&stacks, 0);
	CW_EACH (stack, stacks)
		cw_live_memory_snapshot(dump, *stack);
	cw_vector_deinit(&stacks);
}

/* A lock that was read later than its waiters' registers could show a deadlock that never was. */
static void snapshot_locks(struct cw_dump *dump)
{
	uint8_t byte;

	CW_EACH (thread, dump->threads) {
		struct cw_range range = cw_awaited_memory(dump, thread);

		if (range.start == range.end)
			continue;
		cw_dump_read(dump, range.start, &byte, 1);
		cw_dump_read(dump, range.end - 1, &byte, 1);
	}
}

static bool copy_paused(void *context, const cw_tids *tids, struct cw_error *error)
{
	struct live *live = context;

	if (!read_process(live, tids, error))
		return false;
	CW_EACH (tid, *tids)
		add_thread(live, *tid);
	snapshot_stacks(live->dump);
	snapshot_locks(live->dump);
	if (live->visit)
		live->visit(live->context, live->dump, live->root);
	/* The tracing thread has its own flag. */
	return cw_check_memory(error);
}

/* What identifies the modules is read at once, since the process may be about to exit. */
static void snapshot_headers(struct cw_dump *dump)
{
	uint64_t vdso = 0;

	cw_dump_auxv(dump, AT_SYSINFO_EHDR, &vdso);
	CW_EACH (mapping, dump->mappings) {
		if (mapping->range.start == vdso)
			cw_live_memory_snapshot(dump, mapping->range);
		else if (mapping->path && !mapping->file_offset && !(mapping->access & CW_WRITE))
			cw_live_memory_snapshot(
				dump, cw_range_around(mapping->range.start, 0, HEADER_SIZE));
	}
}

static bool begin(struct live *live, pid_t pid, struct cw_error *error)
{
	*live = (struct live){ .dump = cw_dump_create(), .process = -1, .thread = -1 };
	if (!live->dump)
		return cw_fail_memory(error);
	if (!open_process(live, pid, error))
		return false;
	live->dump->name = read_name(live, (pid_t)live->dump->pid);
	return true;
}

static bool end(struct live *live, bool done, struct cw_dump **ret, int *root,
		struct cw_error *error)
{
	done = done && cw_check_memory(error);
	if (done && !live->dump->threads.count)
		done = cw_fail(error, CW_SYSTEM, "it has exited");
	if (done) {
		*ret = live->dump;
		*root = live->root;
	} else {
		cw_dump_destroy(live->dump);
	}
	if (live->thread >= 0)
		close(live->thread);
	if (live->process >= 0)
		close(live->process);
	cw_vector_deinit(&live->tids);
	cw_arena_deinit(&live->scratch);
	return done;
}

bool cw_load_process(pid_t pid, struct cw_dump **ret, int *root, struct cw_error *error)
{
	return cw_load_process_visiting(pid, NULL, NULL, ret, root, error);
}

bool cw_load_process_visiting(pid_t pid, cw_stopped_process_fn *visit, void *context,
			      struct cw_dump **ret, int *root, struct cw_error *error)
{
	struct live live;
	bool done = begin(&live, pid, error);

	live.visit = visit;
	live.context = context;
	if (done && (pid_t)live.dump->pid == getpid())
		done = cw_fail(error, CW_USAGE, "a process cannot stop itself");
	done = done && cw_pause_process(live.process, copy_paused, &live, error);
	if (done)
		snapshot_headers(live.dump);
	return end(&live, done, ret, root, error);
}

static void add_traced_threads(struct live *live, pid_t first)
{
	if (first)
		add_thread(live, first);
	CW_EACH (tid, live->tids)
		if (*tid != first)
			add_thread(live, *tid);
}

/* A siginfo has its sender's pid in the receiver's namespace, which is the last of NSpid. */
static void translate_own_pid(struct live *live)
{
	struct cw_dump *dump = live->dump;

	if (dump->signal.has_sender && dump->signal.sender_pid == dump->live.pid)
		dump->signal.sender_pid = dump->pid;
}

bool cw_load_traced_process(const struct cw_traced_process *process, struct cw_dump **ret,
			    int *root, struct cw_error *error)
{
	struct live live;
	bool done = begin(&live, process->pid, error) && read_process(&live, &live.tids, error);

	if (done)
		add_traced_threads(&live, process->crashed_tid);
	/* The kernel lays a siginfo out for the tracer, whatever the tracee's word size. */
	if (done && process->siginfo.size) {
		cw_siginfo_parse(live.dump->arch->signals, sizeof(long), live.dump->big_endian,
				 process->siginfo, &live.dump->signal);
		translate_own_pid(&live);
	}
	return end(&live, done, ret, root, error);
}
