/* The Alpha decoder, on what the assembler makes of each line. */
#include "lowering.h"
#include "unit.h"

extern const struct cw_arch cw_arch_alpha;

TEST(alpha_data)
{
	static const struct lowering_case cases[] = {
		{ "e0ffde23", "lda $30,-32($30)", "sp = sp-32" },
		{ "0100de27", "ldah $30,1($30)", "sp = sp+65536" },
		{ "00005eb7", "stq $26,0($30)", "[sp]:8 = ra" },
		{ "0800fea5", "ldq $15,8($30)", "fp = [sp+8]:8" },
		{ "1e04ef47", "mov $15,$30", "sp = fp" },
		{ "3e05c143", "subq $30,$1,$30", "sp = sp-t0" },
		{ "41040142", "s4addq $16,$1,$1", "t0 = t0+a0<<2" },
		{ "000021a0", "ldl $1,0($1)", "t0 = [t0]:4s" },
		{ "30f6014a", "zapnot $16,15,$16", "a0 = a0 & 0xffffffff" },
		{ "0100f03b", "stb $31,1($16)", "[a0+1]:1 = ?" },
		{ "10005e9c", "stt $f2,16($30)", "[sp+16]:8 = ?" },
		{ "89042244", "cmoveq $1,$2,$9", "lose s0" },
		{ "0000fe2f", "unop", "padding" },
	};

	check_lowerings(&cw_arch_alpha, false, cases, CW_COUNT(cases));
}

TEST(alpha_transfers)
{
	static const struct lowering_case cases[] = {
		{ "0180fa6b", "ret $31,($26),1", "return ra" },
		{ "00405b6b", "jsr $26,($27),0", "call t12" },
		{ "0f0040d3", "bsr $26,.+64", "call 0x10040" },
		{ "0000e16b", "jmp $31,($1),0", "jump t0" },
		{ "a1170142", "cmpule $16,8,$1", "a0 <> 8; lose t0" },
		{ "fdff3fe4", "beq $1,.-8", "jump 0xfff8 if >" },
		{ "0000a0c3", "br $29,.+4", "gp = 0x10004" },
		{ "0040fb6a", "jsr $23,($27),0", "lose t9 t10 t11 t12 at; call t12, helper t9" },
		{ "0180f76b", "ret $31,($23),1", "return t9, helper t9" },
		{ "81000000", "call_pal 0x81", "stop" },
		{ "00000000", "halt", "invalid" },
	};

	check_lowerings(&cw_arch_alpha, false, cases, CW_COUNT(cases));
}
