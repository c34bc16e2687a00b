/* The SPARC decoder, on what the assembler makes of each line. */
#include "lowering.h"
#include "unit.h"

extern const struct cw_arch cw_arch_sparc64;

TEST(sparc_windows)
{
	static const struct lowering_case cases[] = {
		{ "9de3bf50", "save %sp,-176,%sp",
		  "tmp = sp-176; [sp+2047]:8 = l0; [sp+2055]:8 = l1; [sp+2063]:8 = l2; [sp+2071]:8 "
		  "= l3; [sp+2079]:8 = l4; [sp+2087]:8 = l5; [sp+2095]:8 = l6; [sp+2103]:8 = l7; "
		  "[sp+2111]:8 = i0; [sp+2119]:8 = i1; [sp+2127]:8 = i2; [sp+2135]:8 = i3; "
		  "[sp+2143]:8 = i4; [sp+2151]:8 = i5; [sp+2159]:8 = fp; [sp+2167]:8 = i7; i0 = "
		  "o0; i1 = o1; i2 = o2; i3 = o3; i4 = o4; i5 = o5; fp = sp; i7 = o7; sp = tmp; "
		  "lose o0 o1 o2 o3 o4 o5 o7 l0 l1 l2 l3 l4 l5 l6 l7" },
		{ "81cfe008", "return %i7+8",
		  "tmp = i7+8; o0 = i0; o1 = i1; o2 = i2; o3 = i3; o4 = i4; o5 = i5; sp = fp; o7 = "
		  "i7; l0 = [sp+2047]:8; l1 = [sp+2055]:8; l2 = [sp+2063]:8; l3 = [sp+2071]:8; l4 "
		  "= [sp+2079]:8; l5 = [sp+2087]:8; l6 = [sp+2095]:8; l7 = [sp+2103]:8; i0 = "
		  "[sp+2111]:8; i1 = [sp+2119]:8; i2 = [sp+2127]:8; i3 = [sp+2135]:8; i4 = "
		  "[sp+2143]:8; i5 = [sp+2151]:8; fp = [sp+2159]:8; i7 = [sp+2167]:8; return tmp, "
		  "delay" },
	};

	check_lowerings(&cw_arch_sparc64, true, cases, CW_COUNT(cases));
}

TEST(sparc_transfers)
{
	static const struct lowering_case cases[] = {
		{ "81c7e008", "ret", "tmp = i7+8; return tmp, delay" },
		{ "81c3e008", "retl", "tmp = o7+8; return tmp, delay" },
		{ "4000001001000000", "call .+64; nop", "call 0x10040, delay" },
		{ "400000020100000001000000", "call .+8; nop; nop", "o7 = 0x10000" },
		{ "400000020100000081e00000", "call .+8; nop; save", "call 0x10008, delay" },
		{ "4000001081e80000", "call .+64; restore", "jump 0x10040, delay" },
		{ "400000109e100001", "call .+64; mov %g1,%o7", "jump 0x10040, delay" },
		{ "9fc0400001000000", "call %g1; nop", "tmp = g1; call tmp, delay" },
		{ "81c04002", "jmp %g1+%g2", "tmp = g1+g2; jump tmp, delay" },
		{ "30800004", "ba,a .+16", "jump 0x10010" },
		{ "3867fffc", "bgu,a,pn %xcc,.-16", "jump 0xfff0 if >, delay if taken" },
		{ "0afa3ffc", "brnz %o0,.-16", "jump 0xfff0 if ?, delay" },
		{ "91d02005", "ta 5", "lose g1 o0 o1; stop" },
		{ "91d0206d", "ta 0x6d", "lose g1 o0 o1; system call" },
		{ "00000000", "illtrap 0", "invalid" },
	};

	check_lowerings(&cw_arch_sparc64, true, cases, CW_COUNT(cases));
}

TEST(sparc_data)
{
	static const struct lowering_case cases[] = {
		{ "03000044", "sethi %hi(0x11000),%g1", "g1 = 0x11000" },
		{ "8210000f", "mov %o7,%g1", "g1 = o7" },
		{ "9c238001", "sub %sp,%g1,%sp", "sp = sp-g1" },
		{ "80a22006", "cmp %o0,6", "o0 <> 6" },
		{ "af414000", "rd %pc,%l7", "l7 = 0x10000" },
		{ "c2404008", "ldsw [%g1+%o0],%g1", "g1 = [g1+o0]:4s" },
		{ "c077a7f7", "stx %g0,[%fp+2039]", "[fp+2039]:8 = ?" },
		{ "c11a0000", "ldd [%o0],%f0", "tmp2 = [o0]:8" },
		{ "c5e21001", "cas [%o0],%g1,%g2", "[o0]:4 = ?; lose g2" },
		{ "b1666001", "movne %icc,1,%i0", "lose i0" },
	};

	check_lowerings(&cw_arch_sparc64, true, cases, CW_COUNT(cases));
}
