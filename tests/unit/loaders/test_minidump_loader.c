#include "fake_dump.h"
#include "unit.h"

#include "dump/process_layout.h"

#include <elf.h>
#include <string.h>

enum {
	MAX_STREAMS = 12,
	CODE = 0x400000,
	STACK = 0x7f000000,
	AMD64 = 9,
	LINUX = 0x8201,
	THREAD_NAMES_STREAM = 24,
	CRASHPAD_STREAM = 0x43500001,
	MOZILLA_LIMITS_STREAM = 0x4d7a0003,
};

/* Where a processor's context has its flags, its pc and its sp. */
struct layout {
	unsigned processor, size, flags_at, flags, width, pc_at, sp_at;
};

static const struct layout amd64 = { AMD64, 1232, 48, 0x10000f, 8, 248, 152 };

static size_t reserve(struct fake_file *file, size_t size)
{
	size_t at = file->size;

	fake_poke(file, at + size - 1, 1, 0);
	return at;
}

static size_t add_stream(struct fake_file *file, uint32_t type, size_t size)
{
	size_t index = file->bytes[8];
	size_t at = reserve(file, size);

	fake_poke(file, 8, 4, index + 1);
	fake_poke(file, 32 + 12 * index, 4, type);
	fake_poke(file, 36 + 12 * index, 4, size);
	fake_poke(file, 40 + 12 * index, 4, at);
	return at;
}

static void add_text(struct fake_file *file, uint32_t type, const char *text, size_t size)
{
	fake_poke_bytes(file, add_stream(file, type, size), text, size);
}

#define ADD_TEXT(file, type, literal) add_text(file, type, literal, sizeof(literal) - 1)

/* Appends the bytes, and describes them at `location`. */
static size_t add_located(struct fake_file *file, size_t location, const char *bytes, size_t size)
{
	size_t at = reserve(file, size);

	if (bytes)
		fake_poke_bytes(file, at, bytes, size);
	fake_poke(file, location, 4, size);
	fake_poke(file, location + 4, 4, at);
	return at;
}

static size_t add_string(struct fake_file *file, const uint16_t *units)
{
	size_t at = reserve(file, 4);

	for (; *units; units++)
		fake_poke(file, file->size, 2, *units);
	fake_poke(file, at, 4, file->size - at - 4);
	return at;
}

static void add_context(struct fake_file *file, const struct layout *layout, size_t location,
			uint64_t pc)
{
	size_t at = add_located(file, location, NULL, layout->size);

	fake_poke(file, at + layout->flags_at, 4, layout->flags);
	fake_poke(file, at + layout->pc_at, layout->width, pc);
	fake_poke(file, at + layout->sp_at, layout->width, STACK);
}

static struct fake_file begin(unsigned processor, unsigned platform)
{
	struct fake_file file = { 0 };

	fake_poke_bytes(&file, 0, "MDMP\x93\xa7", 6);
	fake_poke(&file, 12, 4, 32);
	fake_poke(&file, 32 + 12 * MAX_STREAMS - 1, 1, 0);

	size_t at = add_stream(&file, 7, 56);
	fake_poke(&file, at, 2, processor);
	fake_poke(&file, at + 20, 4, platform);
	return file;
}

/* Threads 5 and 6, in a list with padding after its count. 6 is in its signal handler. */
static void add_threads(struct fake_file *file, const struct layout *layout)
{
	size_t at = add_stream(file, 3, 8 + 2 * 48);

	fake_poke(file, at, 4, 2);
	for (size_t i = 0; i < 2; i++) {
		size_t entry = at + 8 + 48 * i;
		fake_poke(file, entry, 4, 5 + i);
		fake_poke(file, entry + 24, 8, STACK + 0x1000 * i);
		add_located(file, entry + 32, i ? "stack of 6" : "stack of 5", 10);
		add_context(file, layout, entry + 40, CODE + 0x50 + 0x10 * i);
	}
}

static size_t add_exception(struct fake_file *file, const struct layout *layout, uint32_t signal,
			    uint32_t code)
{
	size_t at = add_stream(file, 6, 168);

	fake_poke(file, at, 4, 6);
	fake_poke(file, at + 8, 4, signal);
	fake_poke(file, at + 12, 4, code);
	fake_poke(file, at + 24, 8, 0x18);
	add_context(file, layout, at + 160, CODE + 0x100);
	return at;
}

static void add_modules(struct fake_file *file)
{
	size_t at = add_stream(file, 4, 4 + 2 * 108);

	fake_poke(file, at, 4, 2);
	for (size_t i = 0; i < 2; i++) {
		size_t entry = at + 4 + 108 * i;
		fake_poke(file, entry, 8, CODE + 0x10000 * i);
		fake_poke(file, entry + 8, 4, 0x1000);
		fake_poke(file, entry + 20, 4,
			  add_string(file, i ? u"/lib.so" : u"/app\U0001F600"));
		add_located(file, entry + 76, i ? "RSDS0123456789abcdef\0\0\0\0x" : "LEpB\1\2\3",
			    i ? 26 : 7);
	}
}

static void add_memory(struct fake_file *file)
{
	size_t at = add_stream(file, 5, 4 + 16);

	fake_poke(file, at, 4, 1);
	fake_poke(file, at + 4, 8, STACK + 6);
	add_located(file, at + 12, "of 5, overlapped", 16);

	at = add_stream(file, 9, 16 + 2 * 16);
	fake_poke(file, at, 8, 2);
	fake_poke(file, at + 8, 8, file->size);
	for (size_t i = 0; i < 2; i++) {
		fake_poke(file, at + 16 + 16 * i, 8, 0x9000 - 0x1000 * i);
		fake_poke(file, at + 24 + 16 * i, 8, 3);
	}
	fake_poke_bytes(file, file->size, "onetwo", 6);
}

static struct fake_file usual_minidump(void)
{
	struct fake_file file = begin(AMD64, LINUX);

	add_threads(&file, &amd64);
	add_exception(&file, &amd64, 11, 1);
	add_modules(&file);
	add_memory(&file);

	size_t at = add_stream(&file, 24, 4 + 12);
	fake_poke(&file, at, 4, 1);
	fake_poke(&file, at + 4, 4, 5);
	fake_poke(&file, at + 8, 8, add_string(&file, u"m\u00e4in"));
	ADD_TEXT(&file, 0x47670004, "Name:\tan app\nTgid:\t5\nPid:\t5\n");
	ADD_TEXT(&file, 0x47670006, "app\0-v\0");
	ADD_TEXT(&file, 0x47670008, "\6\0\0\0\0\0\0\0\0\x10\0\0\0\0\0\0");
	ADD_TEXT(&file, 0x47670009,
		 "00400000-00401000 r-xp 00002000 08:01 12     /an app (deleted)\n"
		 "7f000000-7f002000 rw-p 00000000 00:00 0      [stack]\n");
	return file;
}

/* Frees the file. */
static struct cw_dump *load(struct fake_file file)
{
	struct cw_dump *dump = fake_load(&file, file.size, NULL);

	free(file.bytes);
	return dump;
}

static bool holds(struct cw_dump *dump, uint64_t address, const char *text)
{
	char bytes[64] = "";

	cw_dump_read(dump, address, bytes, sizeof(bytes) - 1);
	return strcmp(bytes, text) == 0;
}

TEST(every_stream)
{
	struct cw_dump *dump = load(usual_minidump());
	uint64_t page_size;

	REQUIRE(dump && dump->threads.count == 2 && dump->listed_modules.count == 2 &&
		dump->mappings.count == 2);
	CU_ASSERT(!dump->warnings.list.count && dump->pid == 5 && dump->mappings_complete);
	CU_ASSERT_STRING_EQUAL(dump->name, "an app");
	CU_ASSERT_STRING_EQUAL(dump->cmdline, "app -v");
	CU_ASSERT(cw_dump_auxv(dump, 6, &page_size) && page_size == 4096);
	CU_ASSERT(dump->signal.signal == CW_SIGSEGV && dump->signal.address == 0x18);
	CU_ASSERT(dump->threads.items[0].tid == 6 && fake_register(dump, 0, "rip") == CODE + 0x100);
	CU_ASSERT_STRING_EQUAL(dump->threads.items[1].name, "m\xc3\xa4in");

	const struct cw_listed_module *modules = dump->listed_modules.items;
	CU_ASSERT_STRING_EQUAL(modules[0].path, "/app\xf0\x9f\x98\x80");
	CU_ASSERT(modules[0].build_id.size == 3 && !modules[0].build_id_is_prefix);
	CU_ASSERT(modules[1].build_id.size == 16 && modules[1].build_id_is_prefix);
	CU_ASSERT_STRING_EQUAL(dump->mappings.items[0].path, "/an app (deleted)");
	CU_ASSERT(dump->mappings.items[0].file_offset == 0x2000 && !dump->mappings.items[1].path);

	CU_ASSERT(holds(dump, STACK, "stack of 5, overlapped"));
	CU_ASSERT(holds(dump, STACK + 0x1000, "stack of 6"));
	CU_ASSERT(holds(dump, 0x9000, "one") && holds(dump, 0x8000, "two"));
	cw_dump_destroy(dump);
}

TEST(the_contexts_of_each_processor)
{
	static const struct layout layouts[] = {
		{ 0, 716, 0, 0x1003f, 4, 184, 196 },
		{ 5, 368, 0, 0x40000006, 4, 64, 56 },
		{ 12, 912, 0, 0x400007, 8, 264, 256 },
		{ 0x8003, 796, 0, 0x80000006, 8, 264, 256 },
		{ 0x8004, 600, 0, 0x80006, 8, 312, 240 },
		{ 0x8002, 1160, 0, 0x1000001, 8, 8, 32 },
		{ 0x8006, 524, 0, 0x8000001, 8, 8, 24 },
	};

	for (const struct layout *layout = layouts; layout < layouts + CW_COUNT(layouts);
	     layout++) {
		struct fake_file file = begin(layout->processor, LINUX);

		add_threads(&file, layout);
		struct cw_dump *dump = load(file);
		REQUIRE(dump && dump->arch && dump->threads.count == 2);
		CU_ASSERT(dump->threads.items[1].regs.value[dump->arch->pc] == CODE + 0x60);
		CU_ASSERT(dump->threads.items[1].regs.value[dump->arch->sp] == STACK);
		cw_dump_destroy(dump);
	}
}

/* `other_stream`, unless 0, is the type of an empty list that tells of the writer. */
static struct cw_siginfo signal_of(uint32_t number, uint32_t code, uint32_t other_stream)
{
	struct fake_file file = begin(AMD64, LINUX);
	size_t at = add_exception(&file, &amd64, number, code);

	if (other_stream == CRASHPAD_STREAM) {
		fake_poke(&file, at + 32, 4, 3);
		fake_poke(&file, at + 40, 8, 77);
	}
	if (other_stream)
		add_stream(&file, other_stream, 4);

	struct cw_dump *dump = load(file);
	struct cw_siginfo signal = dump ? dump->signal : (struct cw_siginfo){ .number = -1 };
	cw_dump_destroy(dump);
	return signal;
}

TEST(what_the_exception_says_of_the_signal)
{
	struct cw_siginfo old_breakpad = signal_of(11, 0, 0);
	struct cw_siginfo killed = signal_of(11, 0, CRASHPAD_STREAM);
	struct cw_siginfo aborted = signal_of(6, (uint32_t)-6, 0);

	CU_ASSERT(!old_breakpad.has_code && old_breakpad.has_address);
	CU_ASSERT(killed.has_code && !killed.has_address && killed.sender_pid == 77);
	CU_ASSERT(!aborted.has_address && aborted.has_sender && aborted.sender_pid == 0x18);
	CU_ASSERT(signal_of(UINT32_MAX, 0, 0).number == 0);
}

TEST(only_crashpad_records_the_refused_system_call)
{
	struct cw_siginfo crashpad = signal_of(31, 1, CRASHPAD_STREAM);

	CU_ASSERT(crashpad.has_system_call && crashpad.system_call == 77);
	CU_ASSERT(!signal_of(31, 1, 0).has_system_call);
}

TEST(mozillas_writers_mean_a_code_of_zero)
{
	struct cw_siginfo with_names = signal_of(11, 0, THREAD_NAMES_STREAM);
	struct cw_siginfo with_limits = signal_of(11, 0, MOZILLA_LIMITS_STREAM);

	CU_ASSERT(with_names.has_code && !with_names.has_address && with_names.sender_pid == 0x18);
	CU_ASSERT(with_limits.has_code && !with_limits.has_address);
}

TEST(the_status_of_a_crashed_worker_names_only_that_thread)
{
	struct fake_file file = begin(AMD64, LINUX);

	add_threads(&file, &amd64);
	ADD_TEXT(&file, 0x47670004, "Name:\tworker\nTgid:\t5\nPid:\t6\n");

	struct cw_dump *dump = load(file);
	REQUIRE(dump && dump->threads.count == 2 && dump->threads.items[1].name);
	CU_ASSERT(dump->pid == 5 && !dump->name && !dump->threads.items[0].name);
	CU_ASSERT_STRING_EQUAL(dump->threads.items[1].name, "worker");
	cw_dump_destroy(dump);
}

/* Of the listed file at CODE, which has no build id, with its second half mapped like this. */
static bool is_a_module(const char *maps)
{
	struct fake_file file = begin(AMD64, LINUX);
	size_t at = add_stream(&file, 4, 4 + 108);

	fake_poke(&file, at, 4, 1);
	fake_poke(&file, at + 4, 8, CODE);
	fake_poke(&file, at + 12, 4, 0x2000);
	add_text(&file, 0x47670009, maps, strlen(maps));

	struct cw_dump *dump = load(file);
	bool is_listed = dump && dump->listed_modules.count == 1;
	cw_dump_destroy(dump);
	return is_listed;
}

TEST(a_listed_data_file_is_no_module)
{
	CU_ASSERT(is_a_module("400000-401000 r--p 0 0:0 1 /a\n401000-402000 r-xp 0 0:0 1 /a\n"));
	CU_ASSERT(!is_a_module("400000-401000 r--p 0 0:0 1 /a\n401000-402000 r--p 0 0:0 1 /a\n"));
	CU_ASSERT(is_a_module("400000-401000 r--p 0 0:0 1 /a\n"));
}

enum {
	STRINGS = STACK + 0x100,
	ENVIRONMENT = STRINGS + 16 + 13,
	EXECUTED = ENVIRONMENT + 8,
};

/* As Crashpad writes one: no copies of /proc files, and the main stack up to its very end. */
static struct cw_dump *load_main_stack(uint64_t last_argument)
{
	static const char strings[] = "16 random bytes.app\0-v\0input\0A=1\0B=2\0/bin/app";
	/*
	 * A look-alike of the vector's entry, then argc, argv as getopt leaves it, envp
	 * and auxv.
	 */
	const uint64_t words[] = {
		AT_RANDOM,   STACK + 32,      3, STRINGS + 16, last_argument, STRINGS + 20, 0,
		ENVIRONMENT, ENVIRONMENT + 4, 0, AT_PAGESZ,    4096,          AT_RANDOM,    STRINGS,
		AT_EXECFN,   EXECUTED
	};
	struct fake_file file = begin(AMD64, LINUX);
	size_t at = add_stream(&file, 15, 24);

	fake_poke(&file, at + 4, 4, 1);
	fake_poke(&file, at + 8, 4, 5);
	at = add_stream(&file, 3, 4 + 48);
	fake_poke(&file, at, 4, 1);
	fake_poke(&file, at + 4, 4, 5);
	fake_poke(&file, at + 28, 8, STACK);
	add_context(&file, &amd64, at + 44, CODE);

	size_t stack = add_located(&file, at + 36, NULL, 0x200);
	for (size_t i = 0; i < CW_COUNT(words); i++)
		fake_poke(&file, stack + 0x40 + 8 * i, 8, words[i]);
	fake_poke_bytes(&file, stack + 0x100, strings, sizeof(strings));

	/* Memory that a register points at, which overlaps the stack's start. */
	at = add_stream(&file, 5, 4 + 16);
	fake_poke(&file, at, 4, 1);
	fake_poke(&file, at + 4, 8, STACK - 16);
	add_located(&file, at + 12, NULL, 32);
	return load(file);
}

TEST(the_main_stack_stands_in_for_the_proc_streams)
{
	struct cw_dump *dump = load_main_stack(STRINGS + 23);

	REQUIRE(dump && dump->cmdline && dump->auxv.count == 3);
	CU_ASSERT_STRING_EQUAL(dump->cmdline, "app -v input");

	struct cw_range environment = cw_environment_range(dump);
	CU_ASSERT(environment.start == ENVIRONMENT && environment.end == EXECUTED);
	cw_dump_destroy(dump);
}

TEST(an_argument_that_was_moved_elsewhere_gives_no_command_line)
{
	struct cw_dump *in_environment = load_main_stack(ENVIRONMENT + 2);
	struct cw_dump *in_heap = load_main_stack(CODE);

	REQUIRE(in_environment && in_heap);
	CU_ASSERT(!in_environment->cmdline && !in_heap->cmdline);
	cw_dump_destroy(in_environment);
	cw_dump_destroy(in_heap);
}

TEST(streams_behind_more_memory_than_a_pass_keeps)
{
	enum {
		BULK = 1 << 20
	};
	struct fake_file file = begin(AMD64, LINUX);
	size_t bulk = reserve(&file, BULK);

	memset(file.bytes + bulk, 'm', BULK);
	add_threads(&file, &amd64);

	struct cw_dump *dump = fake_load_compressed(&file, BULK / 8);
	REQUIRE(dump && dump->threads.count == 2);
	CU_ASSERT(fake_register(dump, 1, "rip") == CODE + 0x60 && !dump->warnings.list.count);
	cw_dump_destroy(dump);
	free(file.bytes);
}

TEST(a_bad_stream_costs_only_itself)
{
	struct fake_file file = usual_minidump();

	fake_poke(&file, 40 + 12 * 3, 4, 0xfffffff0); /* the modules */
	fake_poke(&file, 36, 4, 3);                   /* the system */

	struct cw_dump *dump = load(file);
	REQUIRE(dump && dump->arch && dump->threads.count == 2);
	CU_ASSERT(!dump->listed_modules.count && fake_has_warning(dump, "module list stream"));
	CU_ASSERT(fake_register(dump, 0, "rip") == CODE + 0x100 && dump->mappings.count == 2);
	cw_dump_destroy(dump);
}

TEST(memory_information_stands_in_for_maps)
{
	struct fake_file file = begin(AMD64, LINUX);
	size_t at = add_stream(&file, 16, 16 + 48);

	fake_poke(&file, at, 4, 16);
	fake_poke(&file, at + 4, 4, 48);
	fake_poke(&file, at + 8, 8, 1);
	fake_poke(&file, at + 16, 8, CODE);
	fake_poke(&file, at + 40, 8, 0x1000);
	fake_poke(&file, at + 52, 4, 0x20);

	struct cw_dump *dump = load(file);
	REQUIRE(dump && dump->mappings.count == 1);
	CU_ASSERT(dump->mappings.items[0].access == (CW_READ | CW_EXECUTE));
	cw_dump_destroy(dump);
}

TEST(other_systems_minidumps_are_named)
{
	struct fake_file file = begin(AMD64, 0x8101);
	struct cw_error error;

	CU_ASSERT(!fake_load(&file, file.size, &error));
	CU_ASSERT(error.code == CW_UNSUPPORTED && strstr(error.message, "macOS"));
	free(file.bytes);
}

TEST(damage_anywhere_in_a_minidump_is_survived)
{
	struct fake_file file = usual_minidump();

	CU_ASSERT(fake_load_all_damaged(&file) > file.size);
	free(file.bytes);
}
