/* MIPS: the o32, n32 and n64 ABIs, in either byte order. */
#include "arch/go_abi.h"
#include "arch/mips/mips.h"
#include "arch/system_calls.h"

#include <elf.h>

#define FIRST_REGISTERS                                                                 \
	{ "zero", 0 }, { "at", 1 }, { "v0", 2 }, { "v1", 3 }, { "a0", 4 }, { "a1", 5 }, \
		{ "a2", 6 },                                                            \
	{                                                                               \
		"a3", 7                                                                 \
	}
#define LAST_REGISTERS                                                                      \
	{ "s0", 16 }, { "s1", 17 }, { "s2", 18 }, { "s3", 19 }, { "s4", 20 }, { "s5", 21 }, \
		{ "s6", 22 }, { "s7", 23 }, { "t8", 24 }, { "t9", 25 }, { "k0", 26 },       \
		{ "k1", 27 }, { "gp", 28 }, { "sp", 29 }, { "s8", 30 }, { "ra", 31 },       \
		{ "lo", -1 }, { "hi", -1 },                                                 \
	{                                                                                   \
		"pc", -1                                                                    \
	}

static const struct cw_register registers_o32[] = {
	FIRST_REGISTERS, { "t0", 8 },  { "t1", 9 },  { "t2", 10 }, { "t3", 11 },
	{ "t4", 12 },    { "t5", 13 }, { "t6", 14 }, { "t7", 15 }, LAST_REGISTERS,
};

static const struct cw_register registers_64[] = {
	FIRST_REGISTERS, { "a4", 8 },  { "a5", 9 },  { "a6", 10 }, { "a7", 11 },
	{ "t0", 12 },    { "t1", 13 }, { "t2", 14 }, { "t3", 15 }, LAST_REGISTERS,
};

static const struct cw_signal_numbers signals = {
	.meaning = { CW_SIGNAL_OTHER, CW_SIGHUP,  CW_SIGINT,   CW_SIGQUIT, CW_SIGILL,    CW_SIGTRAP,
		     CW_SIGABRT,      CW_SIGEMT,  CW_SIGFPE,   CW_SIGKILL, CW_SIGBUS,    CW_SIGSEGV,
		     CW_SIGSYS,       CW_SIGPIPE, CW_SIGALRM,  CW_SIGTERM, CW_SIGUSR1,   CW_SIGUSR2,
		     CW_SIGCHLD,      CW_SIGPWR,  CW_SIGWINCH, CW_SIGURG,  CW_SIGIO,     CW_SIGSTOP,
		     CW_SIGTSTP,      CW_SIGCONT, CW_SIGTTIN,  CW_SIGTTOU, CW_SIGVTALRM, CW_SIGPROF,
		     CW_SIGXCPU,      CW_SIGXFSZ },
	.code_precedes_errno = true,
	.timer_code = -3,
	.message_queue_code = -4,
	.async_io_code = -2,
};

/* A frame for each byte order, whose code is `li v0, NUMBER; syscall`. */
#define FRAMES(high, low, ...)                                                 \
	{ .code = CW_CODE(low high "\x02\x24\x0c\0\0\0"), __VA_ARGS__ },       \
	{                                                                      \
		.code = CW_CODE("\x24\x02" high low "\0\0\0\x0c"), __VA_ARGS__ \
	}

#define SIGCONTEXT_O32 .regs = CW_LAYOUT(272, CW_RUN(CW_MIPS_PC, 1, 8, 8), CW_RUN(0, 32, 8, 16))
#define SIGCONTEXT_64 .regs = CW_LAYOUT(584, CW_RUN(0, 32, 8, 0), CW_RUN(CW_MIPS_PC, 1, 8, 576))
#define SIGINFO .has_siginfo = true, .siginfo = 24

static const struct cw_signal_frame signal_frames_o32[] = {
	FRAMES("\x10", "\x61", .context = 24 + 128 + 24, SIGCONTEXT_O32, SIGINFO),
	FRAMES("\x10", "\x17", .context = 24, SIGCONTEXT_O32),
	{ .code = { 0 } },
};

static const struct cw_signal_frame signal_frames_n32[] = {
	FRAMES("\x18", "\x43", .context = 24 + 128 + 24, SIGCONTEXT_64, SIGINFO),
	{ .code = { 0 } },
};

static const struct cw_signal_frame signal_frames_n64[] = {
	FRAMES("\x14", "\x5b", .context = 24 + 128 + 40, SIGCONTEXT_64, SIGINFO),
	{ .code = { 0 } },
};

#define MINIDUMP_CONTEXT(number, flag)                                                          \
	{                                                                                       \
		.processor = (number), .flags_size = 4, .cpu_flag = (flag),                     \
		.all_flags = (flag) | 2,                                                        \
		.regs = CW_LAYOUT(600, CW_RUN(0, 32, 8, 8), CW_RUN(CW_MIPS_HI, 1, 8, 264),      \
				  CW_RUN(CW_MIPS_LO, 1, 8, 272), CW_RUN(CW_MIPS_PC, 1, 8, 312)) \
	}

static const struct cw_minidump_context minidump_contexts_32[] = {
	MINIDUMP_CONTEXT(1, 0x40000),
	{ .processor = 0 },
};

static const struct cw_minidump_context minidump_contexts_64[] = {
	MINIDUMP_CONTEXT(0x8004, 0x80000),
	{ .processor = 0 },
};

/* Signal frames and minidumps hold 64 bits of each register, with or without the sign extended. */
static void narrow_registers(struct cw_regs *regs)
{
	for (unsigned reg = 0; reg <= CW_MIPS_PC; reg++)
		regs->value[reg] = (uint32_t)regs->value[reg];
}

static const struct cw_go_abi go_abi = { .g_dwarf = 30 };

/* The mode bit marks MIPS16 and microMIPS code, which only its CFI can unwind. */
#define COMMON                                                                                \
	.elf_machine = EM_MIPS, .register_count = CW_COUNT(registers_64), .pc = CW_MIPS_PC,   \
	.sp = CW_MIPS_SP, .fp = CW_MIPS_FP, .link = CW_MIPS_RA, .entry_register = CW_MIPS_T9, \
	.got_register = CW_MIPS_GP,                                                           \
	.got = { .offset = 0x7ff0,                                                            \
		 .reach = 0x10000,                                                            \
		 .first_slot_tag = DT_MIPS_LOCAL_GOTNO,                                       \
		 .first_symbol_tag = DT_MIPS_GOTSYM },                                        \
	.stack_alignment = 8, .code_alignment = 2, .max_call_size = 8, .mode_bits = 1,        \
	.long_double = CW_LONG_DOUBLE_QUAD, .signals = &signals, .decode = cw_mips_decode

#define NEW_ABI                                                                            \
	COMMON, .reg_size = 8, .registers = registers_64,                                  \
		.callee_saved = CW_BITS(16, 23) | CW_BIT(CW_MIPS_GP) | CW_BIT(CW_MIPS_FP), \
		.call_alignment = 16

static const int16_t *const call_numbers_o32[CW_CALLS] = {
	[CW_CALL_RESTART] = CW_NUMBERS(253),
	[CW_CALL_FUTEX] = CW_NUMBERS(238, 422),
	[CW_CALL_READ] = CW_NUMBERS(3, 145, 168, 175, 176, 177, 334),
	[CW_CALL_WRITE] = CW_NUMBERS(4, 146, 178, 179, 180),
	[CW_CALL_LOCK] = CW_NUMBERS(55, 143, 220),
	[CW_CALL_POLL] = CW_NUMBERS(188, 302, 414),
	[CW_CALL_SELECT] = CW_NUMBERS(142, 301, 413),
	[CW_CALL_EPOLL] = CW_NUMBERS(250, 313, 441),
	[CW_CALL_SLEEP] = CW_NUMBERS(166, 265, 407),
	[CW_CALL_PAUSE] = CW_NUMBERS(29, 197, 199, 421),
	[CW_CALL_WAIT4] = CW_NUMBERS(7, 114),
	[CW_CALL_WAITID] = CW_NUMBERS(278),
};

static const struct cw_system_call_abi system_calls_o32 = {
	.number = 2,
	.result = 2,
	.arguments = { 4, 5, 6, 7 },
	.has_positive_errors = true,
	.flags_errors_in_last_argument = true,
	.first_number = 4000,
	.numbers = call_numbers_o32,
};

static const int16_t *const call_numbers_n32[CW_CALLS] = {
	[CW_CALL_RESTART] = CW_NUMBERS(214),
	[CW_CALL_FUTEX] = CW_NUMBERS(194, 422),
	[CW_CALL_READ] = CW_NUMBERS(0, 18, 42, 44, 46, 297),
	[CW_CALL_WRITE] = CW_NUMBERS(1, 19, 43, 45),
	[CW_CALL_LOCK] = CW_NUMBERS(70, 71, 212),
	[CW_CALL_POLL] = CW_NUMBERS(7, 265, 414),
	[CW_CALL_SELECT] = CW_NUMBERS(22, 264, 413),
	[CW_CALL_EPOLL] = CW_NUMBERS(209, 276, 441),
	[CW_CALL_SLEEP] = CW_NUMBERS(34, 228, 407),
	[CW_CALL_PAUSE] = CW_NUMBERS(33, 126, 128, 421),
	[CW_CALL_WAIT4] = CW_NUMBERS(59),
	[CW_CALL_WAITID] = CW_NUMBERS(241),
};

static const struct cw_system_call_abi system_calls_n32 = {
	.number = 2,
	.result = 2,
	.arguments = { 4, 5, 6, 7 },
	.has_positive_errors = true,
	.flags_errors_in_last_argument = true,
	.first_number = 6000,
	.numbers = call_numbers_n32,
};

static const int16_t *const call_numbers_n64[CW_CALLS] = {
	[CW_CALL_RESTART] = CW_NUMBERS(213),
	[CW_CALL_FUTEX] = CW_NUMBERS(194),
	[CW_CALL_READ] = CW_NUMBERS(0, 18, 42, 44, 46, 293),
	[CW_CALL_WRITE] = CW_NUMBERS(1, 19, 43, 45),
	[CW_CALL_LOCK] = CW_NUMBERS(70, 71),
	[CW_CALL_POLL] = CW_NUMBERS(7, 261),
	[CW_CALL_SELECT] = CW_NUMBERS(22, 260),
	[CW_CALL_EPOLL] = CW_NUMBERS(209, 272, 441),
	[CW_CALL_SLEEP] = CW_NUMBERS(34, 224),
	[CW_CALL_PAUSE] = CW_NUMBERS(33, 126, 128),
	[CW_CALL_WAIT4] = CW_NUMBERS(59),
	[CW_CALL_WAITID] = CW_NUMBERS(237),
};

static const struct cw_system_call_abi system_calls_n64 = {
	.number = 2,
	.result = 2,
	.arguments = { 4, 5, 6, 7 },
	.has_positive_errors = true,
	.flags_errors_in_last_argument = true,
	.first_number = 5000,
	.numbers = call_numbers_n64,
};

const struct cw_arch cw_arch_mips = {
	COMMON,
	.name = "mipsel",
	.big_endian_name = "mips",
	.elf_flags_mask = EF_MIPS_ABI2,
	.word = 4,
	.reg_size = 4,
	.registers = registers_o32,
	.callee_saved = CW_BITS(16, 23) | CW_BIT(CW_MIPS_FP),
	.call_alignment = 8,
	.go_abi = &go_abi,
	.core = { .prstatus_size = 256,
		  .prstatus_pid = 24,
		  .prstatus_regs = CW_LAYOUT(252, CW_RUN(0, 35, 4, 72 + 24)),
		  .prpsinfo_size = 128,
		  .prpsinfo_pid = 16,
		  .prpsinfo_name = 32 },
	.exit_call = 4001,
	.signal_frames = signal_frames_o32,
	.minidump_contexts = minidump_contexts_32,
	.fix_registers = narrow_registers,
	.system_calls = &system_calls_o32,
};

const struct cw_arch cw_arch_mipsn32 = {
	NEW_ABI,
	.name = "mipsn32el",
	.big_endian_name = "mipsn32",
	.elf_flags_mask = EF_MIPS_ABI2,
	.elf_flags = EF_MIPS_ABI2,
	.word = 4,
	.core = { .prstatus_size = 440,
		  .prstatus_pid = 24,
		  .prstatus_regs = CW_LAYOUT(432, CW_RUN(0, 35, 8, 72)),
		  .prpsinfo_size = 128,
		  .prpsinfo_pid = 16,
		  .prpsinfo_name = 32 },
	.exit_call = 6058,
	.signal_frames = signal_frames_n32,
	.system_calls = &system_calls_n32,
};

const struct cw_arch cw_arch_mips64 = {
	NEW_ABI,
	.name = "mips64el",
	.big_endian_name = "mips64",
	.word = 8,
	.go_abi = &go_abi,
	.core = { .prstatus_size = 480,
		  .prstatus_pid = 32,
		  .prstatus_regs = CW_LAYOUT(472, CW_RUN(0, 35, 8, 112)),
		  .prpsinfo_size = 136,
		  .prpsinfo_pid = 24,
		  .prpsinfo_name = 40 },
	.exit_call = 5058,
	.signal_frames = signal_frames_n64,
	.minidump_contexts = minidump_contexts_64,
	.system_calls = &system_calls_n64,
};
