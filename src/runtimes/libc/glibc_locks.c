#include "runtimes/libc/glibc_locks.h"

#include "arch/system_calls.h"
#include "base/cursor.h"
#include "base/text.h"
#include "code/emulator.h"
#include "runtimes/libc/descriptor.h"

#include <elf.h>

#define WAITERS_BIT UINT32_C(0x80000000)

enum {
	CONTENDED = 2, /* a low-level lock that has waiters */
	TID_MASK = 0x3fffffff,
	MAX_RECURSION = 1 << 20,

	MUTEX_RECURSIVE = 1,
	MUTEX_ADAPTIVE = 3,
	MUTEX_TYPE = 3,
	MUTEX_ROBUST = 16,
	MUTEX_INHERITS = 32,
	MUTEX_PROTECTS = 64,
	MUTEX_SHARED = 128,
	MUTEX_KINDS = 0x3f3, /* with the two bits for elision */
	CEILING_SHIFT = 19,

	WRITE_PHASE = 1,
	WRITE_LOCKED = 2,
	FUTEX_USED = 2,
	PARISC_PADDING = 16,

	ARENA_BIN_WORDS = 254,
	MAX_ARENA_FLAGS = 7,
	ONCE_STATE = 3,
	ONCE_IN_PROGRESS = 1,
	MAX_PARKING_DEPTH = 3, /* of the frame whose variable a thread is parked on */
};

/* Reads 32-bit fields, which is what locks are made of. */
static bool read_fields(const struct cw_waiter *waiter, uint64_t address, uint32_t *fields,
			size_t count)
{
	struct cw_dump *dump = waiter->evidence->dump;

	if (cw_dump_read(dump, address, fields, count * sizeof(*fields)) != count * sizeof(*fields))
		return false;
	for (size_t i = 0; i < count; i++)
		fields[i] = (uint32_t)cw_load((const uint8_t *)&fields[i], sizeof(*fields),
					      dump->big_endian);
	return true;
}

static bool conclude(struct cw_waiter *waiter, enum cw_wait_kind kind, uint64_t address,
		     uint32_t holder)
{
	waiter->wait.kind = kind;
	waiter->wait.address = address;
	waiter->wait.holder = holder;
	return true;
}

/* glibc uses the plain operation only where there is no timeout. */
static bool is_lock_call(const struct cw_futex_wait *futex)
{
	return futex->operation == (futex->has_timeout ? CW_FUTEX_WAIT_BITSET : CW_FUTEX_WAIT);
}

static bool is_private_lock_call(const struct cw_futex_wait *futex)
{
	return futex->operation == CW_FUTEX_WAIT && futex->is_private && !futex->has_timeout &&
	       futex->expected == CONTENDED;
}

/* x32 lays its locks out as the 64-bit targets do. */
static bool is_wide(const struct cw_dump *dump)
{
	return dump->word == 8 || dump->elf_machine == EM_X86_64;
}

struct mutex {
	uint32_t lock, owner, kind;
};

static bool read_mutex(const struct cw_waiter *waiter, uint64_t address, struct mutex *ret)
{
	const struct cw_dump *dump = waiter->evidence->dump;
	size_t users_field = is_wide(dump) ? 3 : dump->elf_machine == EM_PARISC ? 8 : 4;
	uint32_t fields[10] = { 0 };

	if (!read_fields(waiter, address, fields,
			 dump->word == 8 ? 10 : CW_MAX(users_field, 4) + 1))
		return false;

	uint32_t count = fields[1], users = fields[users_field];
	uint32_t links = dump->word == 8 ? fields[6] | fields[7] | fields[8] | fields[9] : 0;
	*ret = (struct mutex){ fields[0], fields[2], fields[is_wide(dump) ? 4 : 3] };
	/* A robust mutex whose last owner died has no tid in that field until it is mended. */
	if (ret->kind & MUTEX_ROBUST && ret->owner == INT32_MAX)
		ret->owner = ret->lock & TID_MASK;
	else if (ret->kind & (MUTEX_ROBUST | MUTEX_INHERITS) &&
		 ret->owner != (ret->lock & TID_MASK))
		ret->owner = 0;
	if (ret->kind & ~(uint32_t)MUTEX_KINDS || ret->owner > CW_MAX_TID || users > CW_MAX_TID ||
	    (links && !(ret->kind & MUTEX_ROBUST)))
		return false;
	if ((ret->kind & MUTEX_TYPE) == MUTEX_RECURSIVE)
		return count < MAX_RECURSION && users;
	return count <= (ret->kind & (MUTEX_ROBUST | MUTEX_INHERITS | MUTEX_PROTECTS) ? 1U : 0U) &&
	       users;
}

uint32_t cw_inheriting_mutex_owner(const struct cw_waiter *waiter, uint64_t address)
{
	struct mutex mutex;

	return read_mutex(waiter, address, &mutex) && mutex.kind & MUTEX_INHERITS ? mutex.owner : 0;
}

static bool is_loaders(const struct cw_waiter *waiter, uint64_t address)
{
	const struct cw_module *module = cw_space_module_at(waiter->evidence->space, address);
	uint64_t loader = 0;

	cw_dump_auxv(waiter->evidence->dump, AT_BASE, &loader);
	return module && loader && cw_range_has(module->range, loader);
}

static bool conclude_mutex(struct cw_waiter *waiter, uint64_t address, const struct mutex *mutex)
{
	uint32_t type = mutex->kind & (MUTEX_TYPE | MUTEX_ROBUST | MUTEX_INHERITS | MUTEX_PROTECTS);

	waiter->anyone_may_release = !type || type == MUTEX_ADAPTIVE;
	waiter->outlives_holder = !(mutex->kind & (MUTEX_SHARED | MUTEX_ROBUST));
	return conclude(waiter, is_loaders(waiter, address) ? CW_WAIT_LOADER_LOCK : CW_WAIT_MUTEX,
			address, mutex->owner);
}

static bool fits_call(const struct mutex *mutex, const struct cw_futex_wait *futex)
{
	if (futex->is_private == !!(mutex->kind & (MUTEX_SHARED | MUTEX_ROBUST)))
		return false;
	if (mutex->kind & MUTEX_INHERITS)
		return futex->operation == CW_FUTEX_LOCK_PI;
	if (!is_lock_call(futex))
		return false;
	if (mutex->kind & MUTEX_ROBUST)
		return futex->expected & WAITERS_BIT;

	uint32_t mask = mutex->kind & MUTEX_PROTECTS ? CW_BIT(CEILING_SHIFT) - 1 : UINT32_MAX;
	return (futex->expected & mask) == CONTENDED && (mutex->lock & mask) &&
	       (mutex->lock & mask) <= CONTENDED;
}

static bool waits_for_mutex(struct cw_waiter *waiter)
{
	const struct cw_futex_wait *futex = &waiter->futex;
	struct mutex mutex;

	return (futex->operation == CW_FUTEX_LOCK_PI || is_lock_call(futex)) &&
	       read_mutex(waiter, futex->address, &mutex) && fits_call(&mutex, futex) &&
	       conclude_mutex(waiter, futex->address, &mutex);
}

/* A stream's lock counts its recursion, and then points to its owner's descriptor. */
static bool waits_for_stream(struct cw_waiter *waiter)
{
	const struct cw_evidence *evidence = waiter->evidence;
	uint64_t address = waiter->futex.address;
	uint32_t fields[2], tid;

	if (!is_private_lock_call(&waiter->futex) || !read_fields(waiter, address, fields, 2) ||
	    !fields[0] || fields[0] > CONTENDED || fields[1] >= MAX_RECURSION ||
	    !cw_descriptor_tid(evidence->space,
			       cw_dump_word_at(evidence->dump, address + sizeof(fields), 0), &tid))
		return false;
	waiter->wait.is_abandoned = !tid;
	return conclude(waiter, CW_WAIT_STDIO_LOCK, address, tid);
}

/* An empty bin's two links point to where its chunk would begin. */
static bool is_empty_bin(struct cw_dump *dump, uint64_t bin)
{
	uint64_t chunk = bin - 2 * (uint64_t)dump->word;

	return cw_dump_word_at(dump, bin, 0) == chunk && cw_dump_word_at(dump, bin, 1) == chunk;
}

/* An arena begins with its lock, and its last bin is never used. */
static bool waits_for_arena(struct cw_waiter *waiter)
{
	/* Where the bins begin: after 10 or 11 fast bins, or after none. */
	static const uint8_t wide_offsets[] = { 112, 24 }, narrow_offsets[] = { 60, 64, 16 };
	struct cw_dump *dump = waiter->evidence->dump;
	const uint8_t *offsets = dump->word == 8 ? wide_offsets : narrow_offsets;
	size_t count = dump->word == 8 ? CW_COUNT(wide_offsets) : CW_COUNT(narrow_offsets);
	uint64_t address = waiter->futex.address;
	uint32_t fields[2];

	if (!is_private_lock_call(&waiter->futex) || !read_fields(waiter, address, fields, 2) ||
	    fields[1] > MAX_ARENA_FLAGS)
		return false;
	for (size_t i = 0; i < count; i++) {
		uint64_t end = address + offsets[i] + (uint64_t)ARENA_BIN_WORDS * dump->word;

		if (is_empty_bin(dump, end - 2 * (uint64_t)dump->word) && !is_empty_bin(dump, end))
			return conclude(waiter, CW_WAIT_ALLOCATOR_LOCK, address, 0);
	}
	return false;
}

/* Readers, and a writer that waits for them, sleep on the third field; other writers on the next.
 */
static bool waits_for_rwlock(struct cw_waiter *waiter)
{
	enum {
		READERS,
		WRITERS,
		PHASE_FUTEX,
		WRITERS_FUTEX,
		PAD,
		PAD2,
		FIELDS = 8
	};
	const struct cw_futex_wait *futex = &waiter->futex;
	uint32_t fields[FIELDS];

	if (futex->operation != CW_FUTEX_WAIT_BITSET || (futex->expected | 1) != (FUTEX_USED | 1))
		return false;
	for (size_t field = PHASE_FUTEX; field <= WRITERS_FUTEX; field++) {
		uint64_t address = futex->address - field * sizeof(*fields);

		if (!read_fields(waiter, address, fields, FIELDS) ||
		    fields[field] != futex->expected || !(fields[READERS] & WRITE_LOCKED) ||
		    fields[WRITERS] > CW_MAX_TID || fields[PHASE_FUTEX] > (FUTEX_USED | 1) ||
		    (fields[WRITERS_FUTEX] | FUTEX_USED) != (FUTEX_USED | 1) || fields[PAD] ||
		    fields[PAD2])
			continue;

		/* The writer's tid comes before the flags on 64-bit targets, and else after them.
		 */
		const struct cw_dump *dump = waiter->evidence->dump;
		bool is_padded = dump->elf_machine == EM_PARISC;
		uint32_t writer = fields[is_wide(dump) || is_padded ? 6 : 7];
		if (writer > CW_MAX_TID)
			continue;
		waiter->outlives_holder = futex->is_private;
		return conclude(waiter, CW_WAIT_RWLOCK, address - (is_padded ? PARISC_PADDING : 0),
				fields[READERS] & WRITE_PHASE ? writer : 0);
	}
	return false;
}

static bool waits_to_join(struct cw_waiter *waiter)
{
	const struct cw_futex_wait *futex = &waiter->futex;
	uint32_t tid;

	return !futex->is_private && futex->expected && futex->expected <= CW_MAX_TID &&
	       read_fields(waiter, futex->address, &tid, 1) && (tid == futex->expected || !tid) &&
	       cw_is_descriptor_tid(waiter->evidence->space, futex->address) &&
	       conclude(waiter, CW_WAIT_JOIN, 0, tid);
}

static uint64_t wide_field(const struct cw_waiter *waiter, const uint32_t *fields)
{
	bool big_endian = waiter->evidence->dump->big_endian;

	return (uint64_t)fields[!big_endian] << 32 | fields[big_endian];
}

/*
 * A condition variable ends with a count of its waiters and a futex for each of their two groups.
 * It begins with the position of the newest waiter, and that of the older group. glibc 2.41 dropped
 * two counts in between.
 */
static bool is_condition(const struct cw_waiter *waiter, uint64_t address, size_t group,
			 bool has_group_counts)
{
	size_t count = has_group_counts ? 10 : 8;
	uint32_t fields[10];

	if (!read_fields(waiter, address, fields, count))
		return false;

	uint32_t waiters = fields[count - 1] >> 3;
	uint64_t newest = wide_field(waiter, fields) >> 1;
	uint64_t oldest = wide_field(waiter, fields + 2) >> has_group_counts;
	size_t most = waiter->futex.is_private ? waiter->evidence->dump->threads.count : CW_MAX_TID;
	return waiters && waiters <= most && newest > oldest && newest - oldest <= TID_MASK &&
	       (fields[count - 1] & 1) == !waiter->futex.is_private &&
	       (!has_group_counts || (fields[4 + group] >> 1 && fields[4 + group] >> 1 <= waiters));
}

static bool waits_on_condition(struct cw_waiter *waiter)
{
	const struct cw_futex_wait *futex = &waiter->futex;
	size_t group = futex->address / sizeof(uint32_t) % 2;
	uint64_t futexes = futex->address - group * sizeof(uint32_t);

	if (futex->operation != CW_FUTEX_WAIT_BITSET)
		return false;
	if (!futex->expected && is_condition(waiter, futexes - 40, group, true))
		return conclude(waiter, CW_WAIT_CONDITION, futexes - 40, 0);
	return is_condition(waiter, futexes - 32, group, false) &&
	       conclude(waiter, CW_WAIT_CONDITION, futexes - 32, 0);
}

/* Its value and its count of waiters share 64 bits, and the flag for sharing follows. */
static bool waits_on_semaphore(struct cw_waiter *waiter)
{
	const struct cw_futex_wait *futex = &waiter->futex;
	uint64_t address = futex->address - futex->address % sizeof(uint64_t);
	uint32_t fields[3];

	if (futex->operation != CW_FUTEX_WAIT_BITSET || futex->expected ||
	    !read_fields(waiter, address, fields, 3))
		return false;

	uint64_t data = wide_field(waiter, fields);
	return !(uint32_t)data && data && data >> 32 <= waiter->evidence->dump->threads.count &&
	       (address != futex->address) == waiter->evidence->dump->big_endian &&
	       fields[2] == (futex->is_private ? 0 : 128) &&
	       conclude(waiter, CW_WAIT_SEMAPHORE, address, 0);
}

/* It counts the threads that came, those of past rounds, those of one round, and those that left.
 */
static bool waits_at_barrier(struct cw_waiter *waiter)
{
	enum {
		IN,
		PAST,
		COUNT,
		SHARED,
		OUT,
		FIELDS
	};
	const struct cw_futex_wait *futex = &waiter->futex;
	uint64_t address = futex->address - PAST * sizeof(uint32_t);
	uint32_t fields[FIELDS];

	return futex->operation == CW_FUTEX_WAIT && !futex->has_timeout &&
	       read_fields(waiter, address, fields, FIELDS) && fields[PAST] == futex->expected &&
	       fields[IN] > fields[PAST] && fields[IN] - fields[PAST] < fields[COUNT] &&
	       fields[COUNT] <= CW_MAX_TID && fields[PAST] % fields[COUNT] == 0 &&
	       fields[SHARED] == (futex->is_private ? 0 : 128) && fields[OUT] <= fields[PAST] &&
	       conclude(waiter, CW_WAIT_BARRIER, address, 0);
}

/* What the code before that frame's call gives as the first argument; 0 if it is not known. */
static uint64_t argument_of_call(const struct cw_waiter *waiter, size_t depth)
{
	const struct cw_evidence *evidence = waiter->evidence;
	const struct cw_stack_frame *frame = cw_evidence_frame(evidence, depth);
	struct cw_emulator emulator;
	struct cw_insn insn;
	uint64_t argument;

	if (!frame || frame->gap)
		return 0;

	struct cw_block block =
		cw_block_of_transfer(evidence->space, cw_evidence_pc(evidence, frame));
	struct cw_regs regs = cw_waiter_registers(waiter, depth);
	cw_emulator_init(&emulator, evidence->space, &regs);
	emulator.reads = CW_READS_ALL;
	for (size_t i = 0; i < block.count; i++)
		if (cw_instruction_at(evidence->space, block.starts[i], &insn) &&
		    insn.flow != CW_FLOW_CALL)
			cw_emulator_run(&emulator, &insn);
	return cw_emulator_get(&emulator, evidence->dump->arch->system_calls->arguments[0],
			       &argument)
		       ? argument
		       : 0;
}

/* The kernel marks a mutex as awaited before it refuses it, unless its own holder asked for it. */
static bool was_refused(struct cw_waiter *waiter, uint64_t address)
{
	const struct cw_evidence *evidence = waiter->evidence;
	struct mutex mutex;

	return read_mutex(waiter, address, &mutex) && mutex.kind & MUTEX_INHERITS && mutex.owner &&
	       (mutex.lock & WAITERS_BIT ||
		mutex.owner == cw_libc_inner_tid(evidence->space, evidence->thread->thread)) &&
	       conclude_mutex(waiter, address, &mutex);
}

/*
 * The kernel refuses a priority-inheriting mutex that would close a cycle, or whose owner is gone.
 * glibc then parks the thread for ever on a local variable, and only its caller knows the mutex.
 */
static bool is_parked(struct cw_waiter *waiter)
{
	const struct cw_futex_wait *futex = &waiter->futex;
	const struct cw_evidence *evidence = waiter->evidence;
	size_t caller, depth = 0;
	uint64_t pc = cw_libc_calling_frame(evidence, &caller)->pc;

	if (futex->operation != CW_FUTEX_WAIT_BITSET || futex->expected || futex->has_timeout)
		return false;
	while (!cw_range_has(cw_evidence_stack(evidence, depth, 1), futex->address))
		if (++depth > caller + MAX_PARKING_DEPTH)
			return false;

	const char *function = cw_evidence_function(evidence, depth);
	const struct cw_module *module = cw_space_module_at(evidence->space, pc);
	if (depth <= caller || (function && !strstr(function, "mutex_")) ||
	    cw_space_module_at(evidence->space, cw_evidence_frame(evidence, depth)->pc) != module)
		return false;
	if (was_refused(waiter, argument_of_call(waiter, depth + 1)))
		return true;
	/* In a stripped static program, the frame and its variable may be the program's own. */
	if (!function && module->is_main &&
	    (waits_on_condition(waiter) || waits_on_semaphore(waiter)))
		return true;
	return conclude(waiter, CW_WAIT_MUTEX, 0, 0);
}

/* The next two have no layout to speak of, so the futex call must be glibc's own. */
static bool has_own_call(const struct cw_waiter *waiter)
{
	uint64_t loader = 0;
	size_t depth;

	cw_libc_calling_frame(waiter->evidence, &depth);
	cw_dump_auxv(waiter->evidence->dump, AT_BASE, &loader);
	return loader || waiter->futex.is_inline || cw_evidence_function(waiter->evidence, depth);
}

static bool still_holds_expected(const struct cw_waiter *waiter)
{
	uint32_t value;

	return read_fields(waiter, waiter->futex.address, &value, 1) &&
	       value == waiter->futex.expected;
}

static bool waits_for_low_level_lock(struct cw_waiter *waiter)
{
	return is_private_lock_call(&waiter->futex) && has_own_call(waiter) &&
	       still_holds_expected(waiter) &&
	       conclude(waiter, CW_WAIT_LOCK, waiter->futex.address, 0);
}

static bool waits_for_once(struct cw_waiter *waiter)
{
	const struct cw_futex_wait *futex = &waiter->futex;
	size_t depth;

	cw_libc_calling_frame(waiter->evidence, &depth);

	const char *function = cw_evidence_function(waiter->evidence, depth);
	return futex->operation == CW_FUTEX_WAIT && futex->is_private && !futex->has_timeout &&
	       (futex->expected & ONCE_STATE) == ONCE_IN_PROGRESS && has_own_call(waiter) &&
	       (!function || strstr(function, "once")) && still_holds_expected(waiter) &&
	       conclude(waiter, CW_WAIT_ONCE, futex->address, 0);
}

const struct cw_stack_frame *cw_libc_calling_frame(const struct cw_evidence *evidence,
						   size_t *ret_depth)
{
	const struct cw_module *module =
		cw_space_module_at(evidence->space, cw_evidence_frame(evidence, 0)->pc);
	size_t depth = cw_evidence_frame(evidence, 1) &&
		       ((module && module->is_vdso) ||
			cw_same_text(cw_evidence_function(evidence, 0), "__libc_do_syscall"));

	if (ret_depth)
		*ret_depth = depth;
	return cw_evidence_frame(evidence, depth);
}

/* Other libraries' locks may look alike, but they wait in their own code, or through syscall(). */
static bool may_be_glibcs_call(const struct cw_evidence *evidence)
{
	size_t depth;
	const struct cw_module *module =
		cw_space_module_at(evidence->space, cw_libc_calling_frame(evidence, &depth)->pc);
	const char *function = cw_evidence_function(evidence, depth);
	uint64_t loader = 0;

	cw_dump_auxv(evidence->dump, AT_BASE, &loader);
	if (!module || cw_same_text(function, "syscall"))
		return false;
	if (module->is_main && !loader)
		return !function || ((*function == '_' || strstr(function, "pthread_")) &&
				     !strchr(function, ':') && strcmp(function, "__wait") != 0);
	return cw_starts_with(module->name, "libc.so.") || cw_starts_with(module->name, "libc-") ||
	       cw_starts_with(module->name, "libpthread") ||
	       cw_starts_with(module->name, "ld-linux");
}

bool cw_glibc_waits(struct cw_waiter *waiter)
{
	static bool (*const kinds[])(struct cw_waiter *) = {
		waits_for_stream,   waits_for_mutex,
		waits_for_arena,    waits_to_join,
		waits_for_rwlock,   is_parked,
		waits_on_condition, waits_on_semaphore,
		waits_at_barrier,   waits_for_low_level_lock,
		waits_for_once,
	};
	struct cw_dump *dump = waiter->evidence->dump;
	bool recording = dump->recording;
	size_t found = 0;

	if (waiter->futex.is_in_wrapper || !may_be_glibcs_call(waiter->evidence))
		return false;
	/* What turns out to be no lock is the program's data, which a shrunk dump must not keep. */
	dump->recording = false;
	while (found < CW_COUNT(kinds) && !kinds[found](waiter))
		found++;
	dump->recording = recording;
	return found < CW_COUNT(kinds) && (!recording || kinds[found](waiter));
}
