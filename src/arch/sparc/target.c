/* 64-bit SPARC. */
#include "arch/sparc/sparc.h"
#include "arch/system_calls.h"

#include <elf.h>

static const struct cw_register registers[] = {
	{ "g0", 0 },  { "g1", 1 },  { "g2", 2 },      { "g3", 3 },  { "g4", 4 },   { "g5", 5 },
	{ "g6", 6 },  { "g7", 7 },  { "o0", 8 },      { "o1", 9 },  { "o2", 10 },  { "o3", 11 },
	{ "o4", 12 }, { "o5", 13 }, { "sp", 14 },     { "o7", 15 }, { "l0", 16 },  { "l1", 17 },
	{ "l2", 18 }, { "l3", 19 }, { "l4", 20 },     { "l5", 21 }, { "l6", 22 },  { "l7", 23 },
	{ "i0", 24 }, { "i1", 25 }, { "i2", 26 },     { "i3", 27 }, { "i4", 28 },  { "i5", 29 },
	{ "fp", 30 }, { "i7", 31 }, { "tstate", -1 }, { "pc", -1 }, { "npc", -1 },
};

static const struct cw_signal_numbers signals = {
	.meaning = { CW_SIGNAL_OTHER, CW_SIGHUP,  CW_SIGINT,    CW_SIGQUIT, CW_SIGILL,   CW_SIGTRAP,
		     CW_SIGABRT,      CW_SIGEMT,  CW_SIGFPE,    CW_SIGKILL, CW_SIGBUS,   CW_SIGSEGV,
		     CW_SIGSYS,       CW_SIGPIPE, CW_SIGALRM,   CW_SIGTERM, CW_SIGURG,   CW_SIGSTOP,
		     CW_SIGTSTP,      CW_SIGCONT, CW_SIGCHLD,   CW_SIGTTIN, CW_SIGTTOU,  CW_SIGIO,
		     CW_SIGXCPU,      CW_SIGXFSZ, CW_SIGVTALRM, CW_SIGPROF, CW_SIGWINCH, CW_SIGLOST,
		     CW_SIGUSR1,      CW_SIGUSR2 },
};

static const struct cw_signal_frame signal_frames[] = {
	/* mov 101, %g1; ta 0x6d. A copy of the interrupted window, the siginfo, then pt_regs. */
	{ .code = CW_CODE("\x82\x10\x20\x65\x91\xd0\x20\x6d"),
	  .regs = CW_LAYOUT(472, CW_RUN(CW_SPARC_L0, CW_SPARC_WINDOW_SIZE, 8, 0),
			    CW_RUN(0, 16, 8, 320), CW_RUN(CW_SPARC_STATE, 3, 8, 448)),
	  .has_siginfo = true,
	  .siginfo = 192 },
	{ .code = { 0 } },
};

static const struct cw_minidump_context minidump_contexts[] = {
	{ .processor = 0x8001,
	  .flags_size = 4,
	  .cpu_flag = 0x10000000,
	  .all_flags = 0x10000003,
	  .regs = CW_LAYOUT(584, CW_RUN(0, 32, 8, 8), CW_RUN(CW_SPARC_PC, 2, 8, 272)) },
	{ .processor = 0 },
};

static const int16_t *const call_numbers[CW_CALLS] = {
	[CW_CALL_RESTART] = CW_NUMBERS(0),
	[CW_CALL_FUTEX] = CW_NUMBERS(142),
	[CW_CALL_READ] = CW_NUMBERS(3, 99, 113, 120, 125, 323),
	[CW_CALL_WRITE] = CW_NUMBERS(4, 114, 121, 133),
	[CW_CALL_LOCK] = CW_NUMBERS(92, 131),
	[CW_CALL_POLL] = CW_NUMBERS(153, 298),
	[CW_CALL_SELECT] = CW_NUMBERS(93, 230, 297),
	[CW_CALL_EPOLL] = CW_NUMBERS(195, 309, 441),
	[CW_CALL_SLEEP] = CW_NUMBERS(249, 259),
	[CW_CALL_PAUSE] = CW_NUMBERS(29, 105, 107),
	[CW_CALL_WAIT4] = CW_NUMBERS(7, 212),
	[CW_CALL_WAITID] = CW_NUMBERS(279),
};

static const struct cw_system_call_abi system_calls = {
	.number = 1,
	.result = CW_SPARC_O0,
	.arguments = { 8, 9, 10, 11 },
	.has_positive_errors = true,
	.numbers = call_numbers,
};

const struct cw_arch cw_arch_sparc64 = {
	.name = "sparc64",
	.elf_machine = EM_SPARCV9,
	.word = 8,
	.reg_size = 8,
	.registers = registers,
	.register_count = CW_COUNT(registers),
	.pc = CW_SPARC_PC,
	.sp = CW_SPARC_SP,
	.fp = CW_SPARC_FP,
	.link = CW_SPARC_O7,
	.callee_saved = CW_BITS(CW_SPARC_L0, CW_SPARC_I7),
	.next_pc = CW_SPARC_NEXT_PC,
	.got = { .stubs_are_slots = true },
	.stack_alignment = 8,
	.call_alignment = 16,
	.stack_bias = CW_SPARC_STACK_BIAS,
	.cfa_offset = CW_SPARC_STACK_BIAS,
	.return_offset = 8,
	.exit_call = 1,
	.code_alignment = 4,
	.max_call_size = 8,
	.long_double = CW_LONG_DOUBLE_QUAD,
	.core = { .prstatus_size = 408,
		  .prstatus_pid = 32,
		  .prstatus_regs = CW_LAYOUT(400, CW_RUN(0, 35, 8, 112)),
		  .prstatus_entry_value = 160 /* g6 */,
		  .prpsinfo_size = 136,
		  .prpsinfo_pid = 24,
		  .prpsinfo_name = 40 },
	.signals = &signals,
	.signal_frames = signal_frames,
	.window = { .first = CW_SPARC_L0,
		    .count = CW_SPARC_WINDOW_SIZE,
		    .return_address = CW_SPARC_I7 },
	.minidump_contexts = minidump_contexts,
	.decode = cw_sparc64_decode,
	.system_calls = &system_calls,
	.thread_pointer = 7,
};
