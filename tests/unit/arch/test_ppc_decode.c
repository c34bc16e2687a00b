/* The PowerPC decoder, on what the assembler makes of each line. */
#include "lowering.h"
#include "unit.h"

extern const struct cw_arch cw_arch_ppc, cw_arch_ppc64;

TEST(ppc_frames)
{
	static const struct lowering_case cases[] = {
		{ "a602087c", "mflr r0", "r0 = lr" },
		{ "a603087c", "mtlr r0", "lr = r0" },
		{ "100001f8", "std r0,16(r1)", "[r1+16]:8 = r0" },
		{ "91ff21f8", "stdu r1,-112(r1)", "[r1-112]:8 = r1; r1 = r1-112" },
		{ "6a01217c", "stdux r1,r1,r0", "[r1+r0]:8 = r1; r1 = r1+r0" },
		{ "000021e8", "ld r1,0(r1)", "r1 = [r1]:8" },
		{ "60003f38", "addi r1,r31,96", "r1 = r31+96" },
		{ "feff003c", "lis r0,-2", "r0 = -131072" },
		{ "70ee0060", "ori r0,r0,61040", "r0 = r0 | 0xee70" },
		{ "780b3f7c", "mr r31,r1", "r31 = r1" },
		{ "5008237d", "subf r9,r3,r1", "r9 = r1-r3" },
		{ "e4062178", "clrrdi r1,r1,4", "r1 = r1 & 0xfffffffffffffff0" },
	};

	check_lowerings(&cw_arch_ppc64, false, cases, CW_COUNT(cases));
}

TEST(ppc_transfers)
{
	static const struct lowering_case cases[] = {
		{ "41000048", "bl .+64", "call 0x10040" },
		{ "f0ffff4b", "b .-16", "jump 0xfff0" },
		{ "2000804e", "blr", "return lr" },
		{ "20009e4d", "beqlr cr7", "return lr if ==" },
		{ "2104804e", "bctrl", "call ctr" },
		{ "2004804e", "bctr", "jump ctr" },
		{ "08008141", "bgt .+8", "jump 0x10008 if >" },
		{ "08009d40", "ble cr7,.+8", "jump 0x10008 if <=" },
		{ "f8ff0042", "bdnz .-8", "lose ctr; jump 0xfff8 if ?" },
		{ "05009f42", "bcl 20,31,.+4", "lr = 0x10004" },
		{ "05000048a602c87f", "bl .+4; mflr r30", "lr = 0x10004" },
		{ "05000048a602087c", "bl .+4; mflr r0", "call 0x10004" },
		{ "00000060", "nop", "padding" },
		{ "000000000000000180020000", ".long 0; .byte 0,0,0,1,128,2,0,0", "padding; stop" },
		{ "0800e07f", "trap", "stop" },
		{ "02000044", "sc", "lose r0 r3 r4 r5 r6 r7 r8 r9 r10 r11 r12 ctr; system call" },
		{ "00000000", ".long 0", "invalid" },
	};

	check_lowerings(&cw_arch_ppc64, false, cases, CW_COUNT(cases));
}

TEST(ppc_data)
{
	static const struct lowering_case cases[] = {
		{ "07000328", "cmplwi r3,7", "r3 <> 7" },
		{ "88176378", "rldic r3,r3,2,30", "r3 = r3 & 0xffffffff; r3 = r3<<2" },
		{ "82f08378", "srdi r3,r4,2", "lose r3" },
		{ "aa1a2a7d", "lwax r9,r10,r3", "r9 = [r10+r3]:4s" },
		{ "a603297d", "mtctr r9", "ctr = r9" },
		{ "0100238d", "lbzu r9,1(r3)", "r9 = [r3+1]:1; r3 = r3+1" },
		{ "f8ffe1db", "stfd f31,-8(r1)", "[r1-8]:8 = ?" },
		{ "9826007c", "lxvd2x vs0,0,r4", "tmp2 = [r4]:16" },
		{ "250003f4", "stxv vs0,32(r3)", "[r3+32]:16 = ?" },
		{ "2818207d", "lwarx r9,0,r3", "tmp2 = [r3]:4; lose r9" },
		{ "2d19207d", "stwcx. r9,0,r3", "[r3]:4 = ?" },
		{ "d221c37f", "mulld r30,r3,r4", "lose r30" },
		{ "78227e7c", "xor r30,r3,r4", "lose r30" },
		{ "00001004000180e5", "pld r12,256(0),1", "r12 = [0x10100]:8" },
		{ "0100000670112138", "paddi r1,r1,70000,0", "r1 = r1+70000" },
		{ "2a1021fc", "fadd f1,f1,f2", "" },
	};

	check_lowerings(&cw_arch_ppc64, false, cases, CW_COUNT(cases));
}

TEST(ppc_32_bit)
{
	static const struct lowering_case cases[] = {
		{ "9421ffe0", "stwu r1,-32(r1)", "[r1-32]:4 = r1; r1 = r1-32" },
		{ "bfc10018", "stmw r30,24(r1)", "[r1+24]:4 = r30; [r1+28]:4 = r31" },
		{ "bbcbfff8", "lmw r30,-8(r11)", "r30 = [r11-8]:4; r31 = [r11-4]:4" },
		{ "5463103a", "slwi r3,r3,2", "r3 = r3 & 0x3fffffff; r3 = r3<<2" },
		{ "a8640002", "lha r3,2(r4)", "r3 = [r4+2]:2s" },
		{ "942100", "stwu, cut short", "invalid" },
	};

	check_lowerings(&cw_arch_ppc, true, cases, CW_COUNT(cases));
}
