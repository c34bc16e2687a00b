#include "lowering.h"
#include "unit.h"

extern const struct cw_arch cw_arch_aarch64;

TEST(frames_in_either_byte_order)
{
	static const struct lowering_case cases[] = {
		{ "fd7bbda9", "stp x29, x30, [sp, #-48]!",
		  "[sp-48]:8 = x29; [sp-40]:8 = x30; sp = sp-48" },
		{ "fd7bc3a8", "ldp x29, x30, [sp], #48",
		  "x29 = [sp]:8; x30 = [sp+8]:8; sp = sp+48" },
		{ "e827bf6d", "stp d8, d9, [sp, #-16]!",
		  "[sp-16]:8 = ?; [sp-8]:8 = ?; sp = sp-16" },
		{ "fe0f1ff8", "str x30, [sp, #-16]!", "[sp-16]:8 = x30; sp = sp-16" },
		{ "f30b40f9", "ldr x19, [sp, #16]", "x19 = [sp+16]:8" },
		{ "fd030091", "mov x29, sp", "x29 = sp" },
		{ "ff4740d1", "sub sp, sp, #17, lsl #12", "sp = sp-69632" },
		{ "ff632ccb", "sub sp, sp, x12", "sp = sp-x12" },
		{ "3fe57a92", "and sp, x9, #-64", "sp = x9 & 0xffffffffffffffc0" },
		{ "df573f04", "addvl sp, sp, #-2", "lose sp" },
		{ "3f2303d5", "paciasp", "" },
	};

	check_lowerings(&cw_arch_aarch64, false, cases, CW_COUNT(cases));
	check_lowerings(&cw_arch_aarch64, true, cases, CW_COUNT(cases));
}

TEST(constants_and_jump_tables)
{
	static const struct lowering_case cases[] = {
		{ "0c3082d2", "mov x12, #0x1180", "x12 = 0x1180" },
		{ "2c00a0f2", "movk x12, #1, lsl #16",
		  "x12 = x12 & 0xffffffff0000ffff; x12 = x12 | 0x10000" },
		{ "20008012", "mov w0, #-2", "x0 = 0xfffffffe" },
		{ "e0cf00b2", "mov x0, #0xf0f0f0f0f0f0f0f", "x0 = 0xf0f0f0f0f0f0f0f" },
		{ "010000f0", "adrp x1, .+0x3000", "x1 = 0x13000" },
		{ "1f240071", "cmp w0, #9", "x0 <> 9" },
		{ "20486038", "ldrb w0, [x1, w0, uxtw]", "x0 = [x1+x0]:1" },
		{ "2088208b", "add x0, x1, w0, sxtb #2", "tmp2 = extend x0:1; x0 = x1+tmp2<<2" },
		{ "0979a0b8", "ldrsw x9, [x8, x0, lsl #2]", "x9 = [x8+x0<<2]:4s" },
		{ "61bc40d3", "ubfx x1, x3, #0, #48", "x1 = x3 & 0xffffffffffff" },
	};

	check_lowerings(&cw_arch_aarch64, false, cases, CW_COUNT(cases));
}

TEST(reads_and_writes)
{
	static const struct lowering_case cases[] = {
		{ "1f1800b9", "str wzr, [x0, #24]", "[x0+24]:4 = ?" },
		{ "000440a9", "ldp x0, x1, [x0]", "x1 = [x0+8]:8; x0 = [x0]:8" },
		{ "2008c03d", "ldr q0, [x1, #32]", "tmp = [x1+32]:16" },
		{ "20fc5f88", "ldaxr w0, [x1]", "tmp = [x1]:4; lose x0" },
		{ "20fc0288", "stlxr w2, w0, [x1]", "[x1]:4 = ?; lose x2" },
		{ "220020f8", "ldadd x0, x2, [x1]", "[x1]:8 = ?; lose x2" },
		{ "23740bd5", "dc zva, x3", "[x3]:64 = ?" },
		{ "000080f9", "prfm pldl1keep, [x0]", "" },
		{ "1300669e", "fmov x19, d0", "lose x19" },
		{ "6002679e", "fmov d0, x19", "" },
	};

	check_lowerings(&cw_arch_aarch64, false, cases, CW_COUNT(cases));
}

TEST(transfers)
{
	static const struct lowering_case cases[] = {
		{ "fcffff97", "bl .-16", "call 0xfff0" },
		{ "22083fd7", "blraa x1, x2", "call x1" },
		{ "48000054", "b.hi .+8", "jump 0x10008 if >" },
		{ "00011836", "tbz w0, #3, .+32", "jump 0x10020 if ?" },
		{ "20021fd6", "br x17", "jump x17" },
		{ "c0035fd6", "ret", "return x30" },
		{ "ff0b5fd6", "retaa", "return x30" },
		{ "010000d4", "svc #0", "lose x0; system call" },
		{ "007d20d4", "brk #1000", "stop" },
		{ "00000002", ".inst 0x02000000", "invalid" },
	};

	check_lowerings(&cw_arch_aarch64, false, cases, CW_COUNT(cases));
}
