/* The walker, on hand-assembled x86-64 code and stacks pushed as the processor would push them. */
#include "analysis/recursion.h"
#include "arch/x86/x86.h"
#include "base/cursor.h"
#include "code/context.h"
#include "unit.h"
#include "unwinders/tables/expression.h"

#include <dwarf.h>
#include <elf.h>

enum {
	CODE = 0x10000,
	STACK = 0x70000,
	SIZE = 0x1000,
	/* Offsets in the code: functions, and the addresses that their calls return to. */
	IN_THREAD_START = 0x02,
	OUTER = 0x20,
	IN_OUTER = 0x29,
	INNER = 0x40,
	IN_INNER = 0x43,
	TRAMPOLINE = 0x60,
};

static const struct {
	size_t offset;
	struct cw_bytes bytes;
} functions[] = {
	/* call *%rax; mov $60, %eax; syscall; hlt */
	{ 0, CW_CODE("\xff\xd0\xb8\x3c\0\0\0\x0f\x05\xf4") },
	/* sub $24, %rsp; call inner; add $24, %rsp; ret */
	{ OUTER, CW_CODE("\x48\x83\xec\x18\xe8\x17\0\0\0\x48\x83\xc4\x18\xc3") },
	/* push %rbx; call *%rdx; pop %rbx; ret */
	{ INNER, CW_CODE("\x53\xff\xd2\x5b\xc3") },
	/* mov $15, %rax; syscall */
	{ TRAMPOLINE, CW_CODE("\x48\xc7\xc0\x0f\0\0\0\x0f\x05") },
};

struct process {
	struct cw_memory memory;
	uint8_t code[SIZE], stack[SIZE];
	uint64_t sp, dumped_until;
	struct cw_dump *dump;
	struct cw_space *space;
	struct cw_code_context *context;
	struct cw_unwinder *unwinder;
	struct cw_stack walked;
};

static size_t read_memory(struct cw_memory *memory, uint64_t address, void *buffer, size_t size)
{
	struct process *p = (struct process *)memory;
	uint64_t start = address < STACK ? CODE : STACK,
		 end = address < STACK ? CODE + SIZE : p->dumped_until;

	if (address < start || address >= end)
		return 0;
	size = CW_MIN(size, end - address);
	memcpy(buffer, (start == CODE ? p->code : p->stack) + (address - start), size);
	return size;
}

static bool next_range(struct cw_memory *memory, uint64_t address, struct cw_range *ret)
{
	*ret = address < CODE + SIZE
		       ? (struct cw_range){ CODE, CODE + SIZE }
		       : (struct cw_range){ STACK, ((struct process *)memory)->dumped_until };
	return address < ret->end;
}

static void keep_memory(struct cw_memory *memory)
{
	(void)memory;
}

static void push(struct process *p, uint64_t value)
{
	p->sp -= 8;
	cw_store(p->stack + (p->sp - STACK), 8, false, value);
}

/* The thread's start has called outer, whose locals are stale, and that has called inner. */
static void start_process(struct process *p)
{
	*p = (struct process){ .memory = { read_memory, next_range, NULL, keep_memory },
			       .sp = STACK + SIZE - 16,
			       .dumped_until = STACK + SIZE,
			       .dump = cw_dump_create() };
	REQUIRE(p->dump);
	memset(p->code, 0xcc, SIZE);
	for (size_t i = 0; i < CW_COUNT(functions); i++)
		memcpy(p->code + functions[i].offset, functions[i].bytes.data,
		       functions[i].bytes.size);
	p->dump->arch = cw_arch_for_elf(EM_X86_64, 8, 0);
	p->dump->word = 8;
	p->dump->memory = &p->memory;
	p->dump->mappings_complete = true;
	REQUIRE(cw_vector_push(&p->dump->mappings,
			       (struct cw_mapping){ { CODE, CODE + SIZE }, CW_READ | CW_EXECUTE }));
	REQUIRE(cw_vector_push(&p->dump->mappings,
			       (struct cw_mapping){ { STACK, STACK + SIZE }, CW_READ | CW_WRITE }));
	REQUIRE(cw_space_create(p->dump, &(struct cw_search_options){ .offline = true }, &p->space,
				NULL));

	push(p, CODE + IN_THREAD_START);
	push(p, CODE + IN_INNER);
	push(p, CODE + IN_OUTER);
	push(p, CODE + INNER);
	push(p, CODE + IN_OUTER);
}

static void walk(struct process *p, uint64_t pc, size_t max_frames)
{
	struct cw_regs regs = { 0 };

	cw_regs_set(&regs, CW_X86_IP, pc);
	cw_regs_set(&regs, CW_X86_SP, p->sp);
	cw_regs_set(&regs, CW_X86_BX, 0xb0);
	cw_regs_set(&regs, CW_X86_AX, 0xa0);
	p->context = cw_code_create(p->space, NULL, NULL);
	p->unwinder =
		p->context ? cw_unwinder_create(p->context, (struct cw_unwind_methods){ 0 },
						&(struct cw_walk_options){ .max_frames = max_frames,
									   .all_registers = true })
			   : NULL;
	REQUIRE(p->unwinder && cw_walk(p->unwinder, &regs, true, &p->walked));
}

/* Checks the walk, whose pcs end with 0, and frees everything. */
static void expect(struct process *p, enum cw_stop stop, const uint64_t *pcs)
{
	size_t count = 0;

	CW_EACH (frame, p->walked.frames)
		CU_ASSERT(pcs[count] && frame->pc == pcs[count++]);
	CU_ASSERT_EQUAL(pcs[count], 0);
	CU_ASSERT_EQUAL(p->walked.stop, stop);
	cw_stack_deinit(&p->walked);
	cw_unwinder_destroy(p->unwinder);
	cw_code_destroy(p->context);
	cw_space_destroy(p->space);
	cw_dump_destroy(p->dump);
}

#define PCS(...) ((const uint64_t[]){ __VA_ARGS__, 0 })

TEST(stale_words_are_passed_and_the_threads_start_ends_the_walk)
{
	struct process p;

	start_process(&p);
	walk(&p, CODE + INNER, 0);
	expect(&p, CW_STOP_OUTERMOST, PCS(CODE + INNER, CODE + IN_OUTER, CODE + IN_THREAD_START));
}

TEST(saved_registers_are_restored_and_scratch_ones_are_unknown)
{
	struct process p;

	start_process(&p);
	push(&p, 0xb1);
	push(&p, CODE + IN_INNER);
	walk(&p, 0x40, 0);
	REQUIRE(p.walked.frames.count == 4);

	const struct cw_stack_frame *frames = p.walked.frames.items;
	CU_ASSERT_EQUAL(frames[1].method, CW_METHOD_LINK);
	CU_ASSERT_EQUAL(frames[1].regs->value[CW_X86_BX], 0xb0);
	CU_ASSERT_EQUAL(frames[2].regs->value[CW_X86_BX], 0xb1);
	CU_ASSERT_FALSE(cw_regs_has(frames[1].regs, CW_X86_AX));
	expect(&p, CW_STOP_OUTERMOST,
	       PCS(0x40, CODE + IN_INNER, CODE + IN_OUTER, CODE + IN_THREAD_START));
}

TEST(a_cut_stack_keeps_its_last_frame)
{
	struct process p;

	start_process(&p);
	p.dumped_until = p.sp + 8;
	walk(&p, CODE + INNER, 0);
	expect(&p, CW_STOP_MEMORY_MISSING, PCS(CODE + INNER, CODE + IN_OUTER));
}

TEST(the_limit_is_told_from_the_end)
{
	struct process p;

	start_process(&p);
	walk(&p, CODE + INNER, 2);
	expect(&p, CW_STOP_LIMIT, PCS(CODE + INNER, CODE + IN_OUTER));
}

TEST(a_return_address_that_follows_no_call_is_not_shown)
{
	struct process p;

	start_process(&p);
	p.sp += 8;
	push(&p, CODE + INNER + 1);
	walk(&p, CODE + INNER, 0);
	expect(&p, CW_STOP_NO_CALLER, PCS(CODE + INNER));
}

TEST(an_unknown_trampoline_outside_any_module_is_no_fibers_base)
{
	/* mov $77, %eax; syscall; ud2 */
	static const uint8_t code[] = { 0xb8, 77, 0, 0, 0, 0x0f, 0x05, 0x0f, 0x0b };
	struct process p;

	start_process(&p);
	memcpy(p.code + TRAMPOLINE, code, sizeof(code));
	p.sp += 8;
	push(&p, CODE + TRAMPOLINE);
	walk(&p, CODE + INNER, 0);
	expect(&p, CW_STOP_NO_CALLER, PCS(CODE + INNER));
}

/* The kernel's frame: a ucontext whose sigcontext, 40 bytes in, has sp at 120 and the pc at 128. */
static void push_signal_frame(struct process *p, uint64_t pc, uint64_t sp)
{
	p->sp -= 1024;
	cw_store(p->stack + (p->sp - STACK) + 160, 8, false, sp);
	cw_store(p->stack + (p->sp - STACK) + 168, 8, false, pc);
}

TEST(a_signal_frame_is_known_by_its_code)
{
	struct process p;

	start_process(&p);
	push_signal_frame(&p, CODE + INNER, p.sp);
	walk(&p, CODE + TRAMPOLINE, 0);
	CU_ASSERT(p.walked.signals.count == 1 && p.walked.frames.items[1].interrupted);
	expect(&p, CW_STOP_OUTERMOST,
	       PCS(CODE + TRAMPOLINE, CODE + INNER, CODE + IN_OUTER, CODE + IN_THREAD_START));
}

TEST(a_signal_trampoline_may_begin_with_a_landing_pad)
{
	struct process p;

	start_process(&p);
	memcpy(p.code + TRAMPOLINE - 4, (const uint8_t[]){ 0xf3, 0x0f, 0x1e, 0xfa },
	       4); /* endbr64 */
	push_signal_frame(&p, CODE + INNER, p.sp);
	push(&p, CODE + TRAMPOLINE - 4);
	walk(&p, CODE + INNER, 0);
	expect(&p, CW_STOP_OUTERMOST,
	       PCS(CODE + INNER, CODE + TRAMPOLINE - 4, CODE + INNER, CODE + IN_OUTER,
		   CODE + IN_THREAD_START));
}

/* Both kernels' frames have a siginfo and 176 bytes of ucontext before the sigcontext. */
static void walk_from_trampoline(unsigned machine, struct cw_bytes code, size_t pc_at, size_t sp_at)
{
	struct cw_regs regs = { 0 };
	struct process p;

	start_process(&p);
	p.dump->arch = cw_arch_for_elf(machine, 8, 0);
	memcpy(p.code + TRAMPOLINE, code.data, code.size);
	cw_store(p.stack + 128 + 176 + pc_at, 8, false, 0x1234);
	cw_store(p.stack + 128 + 176 + sp_at, 8, false, STACK + SIZE);
	cw_regs_set(&regs, p.dump->arch->pc, CODE + TRAMPOLINE);
	cw_regs_set(&regs, p.dump->arch->sp, STACK);
	p.context = cw_code_create(p.space, NULL, NULL);
	p.unwinder = p.context ? cw_unwinder_create(p.context, (struct cw_unwind_methods){ 0 },
						    &(struct cw_walk_options){ 0 })
			       : NULL;
	REQUIRE(p.unwinder && cw_walk(p.unwinder, &regs, true, &p.walked));
	expect(&p, CW_STOP_MEMORY_MISSING, PCS(CODE + TRAMPOLINE, 0x1234));
}

TEST(riscv_and_aarch64_trampolines_may_begin_with_a_landing_pad)
{
	/* lpad 0; li a7, 139; ecall */
	walk_from_trampoline(
		EM_RISCV, (struct cw_bytes)CW_CODE("\x17\0\0\0\x93\x08\xb0\x08\x73\0\0\0"), 0, 16);
	/* bti c; mov x8, #139; svc #0 */
	walk_from_trampoline(
		EM_AARCH64,
		(struct cw_bytes)CW_CODE("\x5f\x24\x03\xd5\x68\x11\x80\xd2\x01\0\0\xd4"), 264, 256);
}

TEST(a_signal_frame_that_leads_to_itself_ends_the_walk)
{
	struct process p;

	start_process(&p);
	push_signal_frame(&p, CODE + TRAMPOLINE, p.sp - 1024);
	walk(&p, CODE + TRAMPOLINE, 0);
	expect(&p, CW_STOP_NO_CALLER, PCS(CODE + TRAMPOLINE, CODE + TRAMPOLINE));
}

TEST(expressions_read_registers_and_memory_within_a_budget)
{
	static const uint8_t load[] = { DW_OP_breg7, 8, DW_OP_deref, DW_OP_plus_uconst, 2 };
	static const uint8_t endless[] = { DW_OP_skip, 0xfd, 0xff }, unknown[] = { DW_OP_breg3, 0 };
	struct cw_regs regs = { 0 };
	struct process p;
	uint64_t value = 0;

	start_process(&p);
	cw_regs_set(&regs, CW_X86_SP, p.sp);
	CU_ASSERT_EQUAL(cw_evaluate(p.space, &regs, (struct cw_bytes){ load, 5 }, NULL, &value),
			CW_EVALUATED);
	CU_ASSERT_EQUAL(value, CODE + INNER + 2);
	CU_ASSERT_EQUAL(cw_evaluate(p.space, &regs, (struct cw_bytes){ endless, 3 }, NULL, &value),
			CW_EVALUATION_FAILED);
	CU_ASSERT_EQUAL(cw_evaluate(p.space, &regs, (struct cw_bytes){ unknown, 2 }, NULL, &value),
			CW_EVALUATION_FAILED);
	p.dumped_until = p.sp;
	CU_ASSERT_EQUAL(cw_evaluate(p.space, &regs, (struct cw_bytes){ load, 5 }, NULL, &value),
			CW_EVALUATION_LACKS_MEMORY);
	expect(&p, CW_STOP_OUTERMOST, PCS(0));
}

/* Each letter is a frame. */
static struct cw_cycle cycle_in(const char *unit, size_t times)
{
	static uint32_t keys[1000];
	size_t count = times * strlen(unit);

	REQUIRE(count <= CW_COUNT(keys));
	for (size_t i = 0; i < count; i++)
		keys[i] = (uint8_t)unit[i % strlen(unit)];
	return cw_find_cycle(keys, count);
}

TEST(a_cycle_folds_from_eight_rounds_and_the_widest_wins)
{
	CU_ASSERT_EQUAL(cycle_in("ab", 7).rounds, 0);
	CU_ASSERT(cycle_in("ab", 8).length == 2 && cycle_in("ab", 8).rounds == 8);
	CU_ASSERT(cycle_in("a", 1000).length == 1 && cycle_in("a", 1000).rounds == 1000);
	CU_ASSERT(cycle_in("aaaaaaaaab", 50).length == 10 &&
		  cycle_in("aaaaaaaaab", 50).rounds == 50);
}
