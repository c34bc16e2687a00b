/* The s390 decoder, on what the assembler makes of each line. */
#include "lowering.h"
#include "unit.h"

extern const struct cw_arch cw_arch_s390x;

TEST(s390_frames)
{
	static const struct lowering_case cases[] = {
		{ "ebeff0700024", "stmg %r14,%r15,112(%r15)",
		  "[r15+112]:8 = r14; [r15+120]:8 = r15" },
		{ "ebeff1100004", "lmg %r14,%r15,272(%r15)",
		  "r14 = [r15+272]:8; r15 = [r15+280]:8" },
		{ "ebbcb0f80004", "lmg %r11,%r12,248(%r11)",
		  "tmp = r11; r11 = [tmp+248]:8; r12 = [tmp+256]:8" },
		{ "e3f0fdf0ee71", "lay %r15,-70160(%r15)", "r15 = r15-70160" },
		{ "a7fbff60", "aghi %r15,-160", "r15 = r15-160" },
		{ "b90900f1", "sgr %r15,%r1", "r15 = r15-r1" },
		{ "b9e910fb", "sgrk %r15,%r11,%r1", "r15 = r11-r1" },
		{ "b90400bf", "lgr %r11,%r15", "r11 = r15" },
		{ "b3c1002f", "ldgr %f2,%r15", "f2 = r15" },
		{ "b3cd00f2", "lgdr %r15,%f2", "r15 = f2" },
		{ "90eff038", "stm %r14,%r15,56(%r15)", "[r15+56]:4 = r14; [r15+60]:4 = r15" },
	};

	check_lowerings(&cw_arch_s390x, true, cases, CW_COUNT(cases));
}

TEST(s390_transfers)
{
	static const struct lowering_case cases[] = {
		{ "c0e500000020", "brasl %r14,.+64", "call 0x10040" },
		{ "0de1", "basr %r14,%r1", "call r1" },
		{ "07fe", "br %r14", "return r14" },
		{ "078e", "ber %r14", "return r14 if ==" },
		{ "07f1", "br %r1", "jump r1" },
		{ "47f21000", "b 0(%r2,%r1)", "tmp = r1+r2; jump tmp" },
		{ "a724fffc", "jh .-8", "jump 0xfff8 if >" },
		{ "c0f400000080", "jg .+256", "jump 0x10100" },
		{ "ec2c0010057f", "clijle %r2,5,.+32", "r2 <> 5; jump 0x10020 if <=" },
		{ "ec2300104064", "cgrjl %r2,%r3,.+32", "jump 0x10020 if ?" },
		{ "a717fffe", "brctg %r1,.-4", "lose r1; jump 0xfffc if ?" },
		{ "0dd0", "basr %r13,0", "r13 = 0x10002" },
		{ "a7d50006", "bras %r13,.+12", "r13 = 0x10004; jump 0x1000c" },
		{ "a7f40001", "j .+2", "stop" },
		{ "0707", "nopr %r7", "padding" },
		{ "0a01", "svc 1", "tmp = 1; lose r2; system call" },
		{ "0000", ".short 0", "invalid" },
		{ "c0e50000", "brasl, cut short", "invalid" },
	};

	check_lowerings(&cw_arch_s390x, true, cases, CW_COUNT(cases));
}

TEST(s390_data)
{
	static const struct lowering_case cases[] = {
		{ "c22f00000009", "clfi %r2,9", "r2 <> 9" },
		{ "c01000000010", "larl %r1,.+32", "r1 = 0x10020" },
		{ "eb230003000d", "sllg %r2,%r3,3", "r2 = r3<<3" },
		{ "ec231dbc0355", "risbg %r2,%r3,29,188,3", "r2 = r3 & 0xffffffff; r2 = r2<<3" },
		{ "e31210000008", "ag %r1,0(%r2,%r1)", "tmp2 = [r1+r2]:8; r1 = r1+tmp2" },
		{ "c41800000010", "lgrl %r1,.+32", "r1 = [0x10020]:8" },
		{ "e3203ffcff14", "lgf %r2,-4(%r3)", "r2 = [r3-4]:4s" },
		{ "e54c10000001", "mvhi 0(%r1),1", "[r1]:4 = ?" },
		{ "d20f20083004", "mvc 8(16,%r2),4(%r3)", "tmp2 = [r3+4]:1; [r2+8]:1 = ?" },
		{ "ba132000", "cs %r1,%r3,0(%r2)", "[r2]:4 = ?; lose r1" },
		{ "b90d00a3", "dsgr %r10,%r3", "lose r10 r11" },
		{ "60e0f0a0", "std %f14,160(%r15)", "[r15+160]:8 = ?" },
		{ "e7f020000006", "vl %v15,0(%r2)", "tmp2 = [r2]:16" },
		{ "a7e10001", "tmll %r14,1", "" },
	};

	check_lowerings(&cw_arch_s390x, true, cases, CW_COUNT(cases));
}
