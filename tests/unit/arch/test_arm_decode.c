#include "lowering.h"
#include "unit.h"

extern const struct cw_arch cw_arch_arm;

TEST(arm_frames)
{
	static const struct lowering_case cases[] = {
		{ "10402de9", "push {r4, lr}", "[sp-8]:4 = r4; [sp-4]:4 = lr; sp = sp-8" },
		{ "1080bde8", "pop {r4, pc}",
		  "r4 = [sp]:4; tmp = [sp+4]:4; sp = sp+8; return tmp" },
		{ "04f09de4", "ldr pc, [sp], #4", "tmp = [sp]:4; sp = sp+4; return tmp" },
		{ "00a89de8", "ldm sp, {fp, sp, pc}",
		  "r11 = [sp]:4; tmp2 = [sp+4]:4; tmp = [sp+8]:4; sp = tmp2; return tmp" },
		{ "fc406de1", "strd r4, r5, [sp, #-12]!",
		  "[sp-12]:4 = r4; [sp-8]:4 = r5; sp = sp-12" },
		{ "11da4de2", "sub sp, sp, #0x11000", "sp = sp-69632" },
		{ "04d04be2", "sub sp, fp, #4", "sp = r11-4" },
		{ "048b2ded", "vpush {d8-d9}", "[sp-16]:4 = ?; sp = sp-16" },
		{ "08009fe5", "ldr r0, [pc, #8]", "r0 = [0x10010]:4" },
	};

	check_lowerings(&cw_arch_arm, false, cases, CW_COUNT(cases));
}

TEST(arm_conditions_and_transfers)
{
	static const struct lowering_case cases[] = {
		{ "0040a003", "moveq r4, #0", "tmp = 0; lose r4" },
		{ "00008115", "strne r0, [r1]", "[r1]:4 = ?" },
		{ "1eff2f01", "bxeq lr", "return lr if ==" },
		{ "08d08d0204f09d04", "addeq sp, sp, #8; popeq {pc}",
		  "sp = sp+8; tmp = [sp]:4; sp = sp+4; return tmp if ==" },
		{ "08d08d021eff2fe1", "addeq sp, sp, #8; bx lr", "tmp = sp+8; lose sp" },
		{ "00f18f90", "addls pc, pc, r0, lsl #2", "tmp = r0<<2+65544; jump tmp if <=" },
		{ "0fe0a0e113ff2fe1", "mov lr, pc; bx r3", "call r3" },
		{ "0fe0a0e10100a0e1", "mov lr, pc; mov r0, r1", "lr = 0x10008" },
		{ "0e0000eb", "bl .+64", "call 0x10040" },
		{ "020000fb", ".inst 0xfb000002", "call 0x10013" },
		{ "000000ef", "svc #0", "lose r0; system call" },
	};

	check_lowerings(&cw_arch_arm, false, cases, CW_COUNT(cases));
}

TEST(thumb_frames)
{
	static const struct lowering_case cases[] = {
		{ "80b5", "push {r7, lr}", "[sp-8]:4 = r7; [sp-4]:4 = lr; sp = sp-8" },
		{ "bde80081", "pop.w {r8, pc}",
		  "r8 = [sp]:4; tmp = [sp+4]:4; sp = sp+8; return tmp" },
		{ "5df804eb", "ldr lr, [sp], #4", "lr = [sp]:4; sp = sp+4" },
		{ "ffb0", "sub sp, #508", "sp = sp-508" },
		{ "adf6fc7d", "subw sp, sp, #4092", "sp = sp-4092" },
		{ "0df5883d", "add.w sp, sp, #0x11000", "sp = sp+69632" },
		{ "02af", "add r7, sp, #8", "r7 = sp+8" },
		{ "bd46", "mov sp, r7", "sp = r7" },
		{ "bdec028b", "vpop {d8}", "tmp2 = [sp]:4; sp = sp+8" },
		{ "d0e90201", "ldrd r0, r1, [r0, #8]", "r1 = [r0+12]:4; r0 = [r0+8]:4" },
		{ "d180", "strh r1, [r2, #6]", "[r2+6]:2 = r1" },
	};

	check_lowerings_at(&cw_arch_arm, LOWERING_ADDRESS | 1, false, cases, CW_COUNT(cases));
}

TEST(thumb_conditions_and_transfers)
{
	static const struct lowering_case cases[] = {
		{ "0728", "cmp r0, #7", "r0 <> 7" },
		{ "dfe810f0", "tbh [pc, r0, lsl #1]",
		  "tmp = [r0<<1+65540]:2; tmp = tmp<<1+65541; jump tmp" },
		{ "00f2fe87", "bhi.w .+4096", "jump 0x11001 if >" },
		{ "80b3", "cbz r0, .+100", "jump 0x10065 if ?" },
		{ "04bf0df1080d00bd", "itt eq; addeq.w sp, sp, #8; popeq {pc}",
		  "jump 0x10009 if !=" },
		{ "fef7feff", "bl .-4096", "call 0xf001" },
		{ "00f01ee8", ".inst.w 0xf000e81e", "call 0x10040" },
		{ "7847", "bx pc", "jump 0x10004" },
		{ "7047", "bx lr", "return lr" },
		{ "ffde", "udf #255", "stop" },
	};

	check_lowerings_at(&cw_arch_arm, LOWERING_ADDRESS | 1, false, cases, CW_COUNT(cases));
}
