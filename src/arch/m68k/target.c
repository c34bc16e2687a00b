/* The Motorola 68000 family: registers and tables, but no code analysis. */
#include "arch/arch.h"
#include "arch/system_calls.h"

#include <elf.h>

enum {
	D0,
	D1,
	D2,
	D7 = 7,
	A0,
	A2 = 10,
	FP = 14,
	SP,
	PC,
	SR,
};

static const struct cw_register registers[] = {
	{ "d0", 0 },  { "d1", 1 },  { "d2", 2 },  { "d3", 3 },  { "d4", 4 },  { "d5", 5 },
	{ "d6", 6 },  { "d7", 7 },  { "a0", 8 },  { "a1", 9 },  { "a2", 10 }, { "a3", 11 },
	{ "a4", 12 }, { "a5", 13 }, { "a6", 14 }, { "sp", 15 }, { "pc", 24 }, { "sr", -1 },
};

/* moveq #82, d0; not.b d0; trap #0 */
#define RT_FRAME                                                                             \
	.code = CW_CODE("\x70\x52\x46\0\x4e\x40"), .context = 8, .context_is_pointer = true, \
	.regs = CW_LAYOUT(96, CW_RUN(D0, 18, 4, 24))

/* The kernel and qemu-user lay these out differently, but both pass a pointer to the context. */
static const struct cw_signal_frame signal_frames[] = {
	{ RT_FRAME, .has_siginfo = true, .siginfo = 20, .siginfo_pointer = 4 },
	{ RT_FRAME },
	/* moveq #119, d0; trap #0. This frame has only the registers that a handler may change. */
	{ .code = CW_CODE("\x70\x77\x4e\x40"),
	  .context = 8,
	  .context_is_pointer = true,
	  .regs = CW_LAYOUT(30, CW_RUN(SP, 1, 4, 4), CW_RUN(D0, 2, 4, 8), CW_RUN(A0, 2, 4, 16),
			    CW_RUN(SR, 1, 2, 24), CW_RUN(PC, 1, 4, 26)) },
	{ .code = { 0 } },
};

static const struct cw_frame_record frame_records[] = {
	{ .fp = FP, .saved_fp = 0, .return_address = 4, .caller_sp = 8 },
	{ .fp = CW_NO_REG },
};

static const int16_t *const call_numbers[CW_CALLS] = {
	[CW_CALL_RESTART] = CW_NUMBERS(0),
	[CW_CALL_FUTEX] = CW_NUMBERS(235, 422),
	[CW_CALL_READ] = CW_NUMBERS(3, 145, 361, 368, 369),
	[CW_CALL_WRITE] = CW_NUMBERS(4, 146, 366, 367),
	[CW_CALL_LOCK] = CW_NUMBERS(55, 143, 239),
	[CW_CALL_POLL] = CW_NUMBERS(168, 302, 414),
	[CW_CALL_SELECT] = CW_NUMBERS(142, 301, 413),
	[CW_CALL_EPOLL] = CW_NUMBERS(251, 315, 441),
	[CW_CALL_SLEEP] = CW_NUMBERS(162, 262, 407),
	[CW_CALL_PAUSE] = CW_NUMBERS(29, 177, 179, 421),
	[CW_CALL_WAIT4] = CW_NUMBERS(7, 114),
	[CW_CALL_WAITID] = CW_NUMBERS(277),
};

static const struct cw_system_call_abi system_calls = {
	.number = D0,
	.result = D0,
	.arguments = { 1, 2, 3, 4 },
	.numbers = call_numbers,
};

const struct cw_arch cw_arch_m68k = {
	.name = "m68k",
	.elf_machine = EM_68K,
	.word = 4,
	.reg_size = 4,
	.registers = registers,
	.register_count = CW_COUNT(registers),
	.pc = PC,
	.sp = SP,
	.fp = FP,
	.link = CW_NO_REG,
	.callee_saved = CW_BITS(D2, D7) | CW_BITS(A2, FP),
	.stack_alignment = 2,
	.call_alignment = 2,
	.call_push = 4,
	.code_alignment = 2,
	.max_call_size = 12,
	.exit_call = 1,
	/* Numbers are aligned to only two bytes here. */
	.core = { .prstatus_size = 154,
		  .prstatus_pid = 22,
		  .prstatus_regs = CW_LAYOUT(150, CW_RUN(D1, 14, 4, 70), CW_RUN(D0, 1, 4, 126),
					     CW_RUN(SP, 1, 4, 130), CW_RUN(SR, 1, 4, 138),
					     CW_RUN(PC, 1, 4, 142)),
		  .prstatus_entry_value = 134,
		  .prpsinfo_size = 124,
		  .prpsinfo_pid = 12,
		  .prpsinfo_name = 28 },
	.signal_frames = signal_frames,
	.frame_records = frame_records,
	.system_calls = &system_calls,
};
