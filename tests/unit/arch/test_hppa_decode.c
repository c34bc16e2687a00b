/* The PA-RISC decoder, on what the assembler makes of each line. */
#include "lowering.h"
#include "unit.h"

extern const struct cw_arch cw_arch_hppa;

TEST(hppa_frames)
{
	static const struct lowering_case cases[] = {
		{ "6bc23fd9", "stw %rp,-20(%sp)", "[sp-20]:4 = rp" },
		{ "6fc40080", "stw,ma %r4,64(%sp)", "[sp]:4 = r4; sp = sp+64" },
		{ "4fc43f81", "ldw,mb -64(%sp),%r4", "r4 = [sp-64]:4; sp = sp-64" },
		{ "0c691085", "ldw -12(%r3),%r5", "r5 = [r3-12]:4" },
		{ "0c651290", "stw %r5,8(%r3)", "[r3+8]:4 = r5" },
		{ "2c30122c", "fstd,ma %fr12,8(%r1)", "[r1]:8 = ?; r1 = r1+8" },
		{ "37de3f01", "ldo -128(%sp),%sp", "sp = sp-128" },
		{ "2bc82000", "addil L%0x11000,%sp", "r1 = sp+69632" },
		{ "22827246", "ldil L%0x12345800,%r20", "r20 = 0x12345800" },
		{ "081e0243", "copy %sp,%r3", "r3 = sp" },
		{ "0e9a209c", "ldw,s %r26(%r20),%r28", "ret0 = [r20+r26<<2]:4" },
		{ "d6801c1e", "depwi 0,31,2,%r20", "r20 = r20 & 0xfffffffffffffffc" },
		{ "083a0a93", "shladd,l %r26,2,%r1,%r19", "r19 = r1+r26<<2" },
		{ "08000240", "nop", "padding" },
	};

	check_lowerings(&cw_arch_hppa, true, cases, CW_COUNT(cases));
}

TEST(hppa_transfers)
{
	static const struct lowering_case cases[] = {
		{ "e840c000", "bv %r0(%rp)", "return rp, delay" },
		{ "e840c002", "bv,n %r0(%rp)", "return rp" },
		{ "eb80c002", "bv,n %r0(%r28)", "tmp = ret0; jump tmp" },
		{ "e800a070", "b,l .+64,%rp", "call 0x10040, delay" },
		{ "ebffbf77", "b,l,n .-64,%rp", "call 0xffc0, delay if not taken" },
		{ "e8200000", "b,l .+8,%r1", "r1 = 0x10008" },
		{ "ebe0007008000240", "b,l .+64,%r31; nop",
		  "lose r1 r25 r26 ret1 r31; call 0x10040, delay, helper r31" },
		{ "ebe00070081f0242", "b,l .+64,%r31; copy %r31,%rp", "call tmp, delay" },
		{ "ebe0c000", "bv %r0(%r31)", "return r31, delay, helper r31" },
		{ "e0202202", "be,n 256(%sr4,%r1)", "tmp = r1+256; jump tmp" },
		{ "868e80b0", "cmpib,<< 7,%r20,.+96", "r20 <> 7; jump 0x10060 if >, delay" },
		{ "87802012", "cmpib,=,n 0,%r28,.+16", "ret0 <> 0; jump 0x10010 if ==" },
		{ "ae7f3fd7", "addib,<>,n -1,%r19,.-16",
		  "lose r19; jump 0xfff0 if ?, delay if taken" },
		{ "cb838010", "movb,tr %r3,%r28,.+16", "ret0 = r3; jump 0x10010, delay" },
		{ "9340900a", "cmpiclr,>>= 5,%r26,%r0", "r26 <> 5; jump 0x10008 if <=" },
		{ "08832605", "add,= %r3,%r4,%r5", "lose r5; jump 0x10008 if ?" },
		{ "30002420", "ftest", "jump 0x10008 if ?" },
		{ "b0003002", "addi,tc,<> 1,%r0,%r0", "stop" },
		{ "e400820034140002", "be,l 0x100(%sr2,%r0),%sr0,%r31; ldi 1,%r20",
		  "tmp = 1; lose r1 r19 r20 r21 r22 ret0 ret1 r31; system call" },
		{ "e800a00008000240", "b,l .+8,%rp; nop", "call 0x10008, delay" },
		{ "e4008200", "be,l 0x100(%sr2,%r0),%sr0,%r31",
		  "lose r1 r19 r20 r21 r22 ret0 ret1 r31; system call" },
		{ "04000000", "iitlbp %r0,(%sr0,%r0)", "stop" },
	};

	check_lowerings(&cw_arch_hppa, true, cases, CW_COUNT(cases));
}
