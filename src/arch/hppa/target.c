/* 32-bit PA-RISC. */
#include "arch/hppa/hppa.h"
#include "arch/system_calls.h"

#include <elf.h>

enum {
	PRIVILEGE_BITS = 3
};

static const struct cw_register registers[] = {
	{ "psw", -1 }, { "r1", 1 },   { "rp", 2 },   { "r3", 3 },   { "r4", 4 },    { "r5", 5 },
	{ "r6", 6 },   { "r7", 7 },   { "r8", 8 },   { "r9", 9 },   { "r10", 10 },  { "r11", 11 },
	{ "r12", 12 }, { "r13", 13 }, { "r14", 14 }, { "r15", 15 }, { "r16", 16 },  { "r17", 17 },
	{ "r18", 18 }, { "r19", 19 }, { "r20", 20 }, { "r21", 21 }, { "r22", 22 },  { "r23", 23 },
	{ "r24", 24 }, { "r25", 25 }, { "r26", 26 }, { "dp", 27 },  { "ret0", 28 }, { "ret1", 29 },
	{ "sp", 30 },  { "r31", 31 }, { "pc", -1 },  { "npc", -1 },
};

static const struct cw_signal_numbers signals = {
	.meaning = { CW_SIGNAL_OTHER, CW_SIGHUP,  CW_SIGINT,    CW_SIGQUIT,  CW_SIGILL,
		     CW_SIGTRAP,      CW_SIGABRT, CW_SIGSTKFLT, CW_SIGFPE,   CW_SIGKILL,
		     CW_SIGBUS,       CW_SIGSEGV, CW_SIGXCPU,   CW_SIGPIPE,  CW_SIGALRM,
		     CW_SIGTERM,      CW_SIGUSR1, CW_SIGUSR2,   CW_SIGCHLD,  CW_SIGPWR,
		     CW_SIGVTALRM,    CW_SIGPROF, CW_SIGIO,     CW_SIGWINCH, CW_SIGSTOP,
		     CW_SIGTSTP,      CW_SIGCONT, CW_SIGTTIN,   CW_SIGTTOU,  CW_SIGURG,
		     CW_SIGXFSZ,      CW_SIGSYS },
};

/* ldi IN_SYSCALL, r25; ldi 173, r20; be,l 0x100(sr2, r0); nop */
#define TRAMPOLINE(in_syscall) "\x34\x19\0" in_syscall "\x34\x14\x01\x5a\xe4\0\x82\0" NOP
#define NOP "\x08\0\x02\x40"

#define FRAME(bytes, before, offset)                                                        \
	{                                                                                   \
		.code = CW_CODE(bytes), .code_before = (before), .context = (offset),       \
		.regs = CW_LAYOUT(408, CW_RUN(0, 32, 4, 4), CW_RUN(CW_HPPA_PC, 2, 4, 400)), \
		.has_siginfo = true, .siginfo = -152 + (offset)                             \
	}

/* The vDSO has a word with the context's offset, a nop, and then both trampolines. */
#define FRAMES(word, offset)                         \
	FRAME(word NOP TRAMPOLINE("\0"), 8, offset), \
		FRAME(word NOP TRAMPOLINE("\0") TRAMPOLINE("\x02"), 24, offset)

/* Of 32-bit kernels, then of 64-bit ones. */
static const struct cw_signal_frame signal_frames[] = {
	FRAMES("\xff\xff\xfd\xa0", -608),
	FRAMES("\xff\xff\xfd\x60", -672),
	{ .code = { 0 } },
};

static const struct cw_frame_record frame_records[] = {
	{ .fp = CW_HPPA_FP, .saved_fp = 0, .return_address = -20, .caller_sp = 0 },
	{ .fp = CW_NO_REG },
};

/* A system call leaves the pc of the last interruption behind, and says so with a zero PSW. */
static void fix_registers(struct cw_regs *regs)
{
	if (cw_regs_has(regs, CW_HPPA_PSW) && !regs->value[CW_HPPA_PSW] &&
	    cw_regs_has(regs, CW_HPPA_R31)) {
		cw_regs_set(regs, CW_HPPA_PC, regs->value[CW_HPPA_R31]);
		cw_regs_set(regs, CW_HPPA_NEXT_PC, regs->value[CW_HPPA_R31] + 4);
	}
	regs->value[CW_HPPA_PC] &= ~(uint64_t)PRIVILEGE_BITS;
	regs->value[CW_HPPA_NEXT_PC] &= ~(uint64_t)PRIVILEGE_BITS;
}

static const int16_t *const call_numbers[CW_CALLS] = {
	[CW_CALL_RESTART] = CW_NUMBERS(0),
	[CW_CALL_FUTEX] = CW_NUMBERS(210, 422),
	[CW_CALL_READ] = CW_NUMBERS(3, 35, 98, 123, 145, 184, 320),
	[CW_CALL_WRITE] = CW_NUMBERS(4, 58, 82, 146, 183),
	[CW_CALL_LOCK] = CW_NUMBERS(55, 143, 202),
	[CW_CALL_POLL] = CW_NUMBERS(168, 274, 414),
	[CW_CALL_SELECT] = CW_NUMBERS(142, 273, 413),
	[CW_CALL_EPOLL] = CW_NUMBERS(226, 297, 441),
	[CW_CALL_SLEEP] = CW_NUMBERS(162, 258, 407),
	[CW_CALL_PAUSE] = CW_NUMBERS(29, 177, 179, 421),
	[CW_CALL_WAIT4] = CW_NUMBERS(7, 114),
	[CW_CALL_WAITID] = CW_NUMBERS(235),
};

static const struct cw_system_call_abi system_calls = {
	.number = 20,
	.result = 28,
	.arguments = { 26, 25, 24, 23 },
	.numbers = call_numbers,
};

const struct cw_arch cw_arch_hppa = {
	.name = "hppa",
	.elf_machine = EM_PARISC,
	.word = 4,
	.reg_size = 4,
	.registers = registers,
	.register_count = CW_COUNT(registers),
	.pc = CW_HPPA_PC,
	.sp = CW_HPPA_SP,
	.fp = CW_HPPA_FP,
	.link = CW_HPPA_RP,
	.callee_saved = CW_BITS(3, 18) | CW_BIT(27),
	.inherited = CW_BIT(27),
	.next_pc = CW_HPPA_NEXT_PC,
	.got_register = 19,
	.stack_alignment = 4,
	.call_alignment = 64,
	.stack_grows_up = true,
	.exit_call = 1,
	.code_alignment = 4,
	.max_call_size = 8,
	.non_address_bits = PRIVILEGE_BITS,
	.core = { .prstatus_size = 396,
		  .prstatus_pid = 24,
		  .prstatus_regs =
			  CW_LAYOUT(392, CW_RUN(0, 32, 4, 72), CW_RUN(CW_HPPA_PC, 2, 4, 232)),
		  .prpsinfo_size = 128,
		  .prpsinfo_pid = 16,
		  .prpsinfo_name = 32 },
	.signals = &signals,
	.signal_frames = signal_frames,
	.frame_records = frame_records,
	.fix_registers = fix_registers,
	.decode = cw_hppa_decode,
	.system_calls = &system_calls,
};
