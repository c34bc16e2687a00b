/* Alpha. */
#include "arch/alpha/alpha.h"
#include "arch/system_calls.h"

#include <elf.h>

static const struct cw_register registers[] = {
	{ "v0", 0 },   { "t0", 1 },   { "t1", 2 },      { "t2", 3 },   { "t3", 4 },  { "t4", 5 },
	{ "t5", 6 },   { "t6", 7 },   { "t7", 8 },      { "s0", 9 },   { "s1", 10 }, { "s2", 11 },
	{ "s3", 12 },  { "s4", 13 },  { "s5", 14 },     { "fp", 15 },  { "a0", 16 }, { "a1", 17 },
	{ "a2", 18 },  { "a3", 19 },  { "a4", 20 },     { "a5", 21 },  { "t8", 22 }, { "t9", 23 },
	{ "t10", 24 }, { "t11", 25 }, { "ra", 26 },     { "t12", 27 }, { "at", 28 }, { "gp", 29 },
	{ "sp", 30 },  { "pc", 64 },  { "unique", 66 },
};

static const struct cw_signal_numbers signals = {
	.meaning = { CW_SIGNAL_OTHER, CW_SIGHUP,  CW_SIGINT,    CW_SIGQUIT, CW_SIGILL,   CW_SIGTRAP,
		     CW_SIGABRT,      CW_SIGEMT,  CW_SIGFPE,    CW_SIGKILL, CW_SIGBUS,   CW_SIGSEGV,
		     CW_SIGSYS,       CW_SIGPIPE, CW_SIGALRM,   CW_SIGTERM, CW_SIGURG,   CW_SIGSTOP,
		     CW_SIGTSTP,      CW_SIGCONT, CW_SIGCHLD,   CW_SIGTTIN, CW_SIGTTOU,  CW_SIGIO,
		     CW_SIGXCPU,      CW_SIGXFSZ, CW_SIGVTALRM, CW_SIGPROF, CW_SIGWINCH, CW_SIGPWR,
		     CW_SIGUSR1,      CW_SIGUSR2 },
};

#define SIGCONTEXT                                                                   \
	.regs = CW_LAYOUT(624, CW_RUN(CW_ALPHA_PC, 1, 8, 16), CW_RUN(0, 31, 8, 32)), \
	.fault_address = 600

static const struct cw_signal_frame signal_frames[] = {
	/* mov sp, a0; lda v0, 351; callsys */
	{ .code = CW_CODE("\x10\x04\xfe\x47\x5f\x01\x1f\x20\x83\0\0\0"),
	  .context = 128 + 48,
	  SIGCONTEXT,
	  .has_siginfo = true,
	  .siginfo = 0 },
	/* mov sp, a0; lda v0, 103; callsys */
	{ .code = CW_CODE("\x10\x04\xfe\x47\x67\0\x1f\x20\x83\0\0\0"), .context = 0, SIGCONTEXT },
	{ .code = { 0 } },
};

static const int16_t *const call_numbers[CW_CALLS] = {
	[CW_CALL_RESTART] = CW_NUMBERS(412),
	[CW_CALL_FUTEX] = CW_NUMBERS(394),
	[CW_CALL_READ] = CW_NUMBERS(3, 99, 102, 113, 120, 125, 502),
	[CW_CALL_WRITE] = CW_NUMBERS(4, 101, 114, 121, 133),
	[CW_CALL_LOCK] = CW_NUMBERS(92, 131),
	[CW_CALL_POLL] = CW_NUMBERS(94, 464),
	[CW_CALL_SELECT] = CW_NUMBERS(358, 463),
	[CW_CALL_EPOLL] = CW_NUMBERS(409, 474, 551),
	[CW_CALL_SLEEP] = CW_NUMBERS(340, 422),
	[CW_CALL_PAUSE] = CW_NUMBERS(355, 357),
	[CW_CALL_WAIT4] = CW_NUMBERS(365),
	[CW_CALL_WAITID] = CW_NUMBERS(438),
};

static const struct cw_system_call_abi system_calls = {
	.number = 0,
	.result = 0,
	.arguments = { 16, 17, 18, 19 },
	.has_positive_errors = true,
	.flags_errors_in_last_argument = true,
	.numbers = call_numbers,
};

const struct cw_arch cw_arch_alpha = {
	.name = "alpha",
	.elf_machine = EM_ALPHA,
	.word = 8,
	.reg_size = 8,
	.registers = registers,
	.register_count = CW_COUNT(registers),
	.pc = CW_ALPHA_PC,
	.sp = CW_ALPHA_SP,
	.fp = CW_ALPHA_FP,
	.link = CW_ALPHA_RA,
	.callee_saved = CW_BITS(9, CW_ALPHA_FP),
	.entry_register = CW_ALPHA_PV,
	.got_register = CW_ALPHA_GP,
	.got = { .offset = 0x8000, .lazy_header = 16, .reach = 0x10000 },
	.stack_alignment = 8,
	.call_alignment = 16,
	.exit_call = 1,
	.code_alignment = 4,
	.max_call_size = 4,
	.long_double = CW_LONG_DOUBLE_QUAD,
	.core = { .prstatus_size = 384,
		  .prstatus_pid = 32,
		  .prstatus_regs = CW_LAYOUT(376, CW_RUN(0, 33, 8, 112)),
		  .prpsinfo_size = 136,
		  .prpsinfo_pid = 24,
		  .prpsinfo_name = 40 },
	.signals = &signals,
	.signal_frames = signal_frames,
	.decode = cw_alpha_decode,
	.system_calls = &system_calls,
	.thread_pointer = CW_ALPHA_UNIQUE,
};
