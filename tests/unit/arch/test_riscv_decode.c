#include "lowering.h"
#include "unit.h"

extern const struct cw_arch cw_arch_riscv64;

TEST(compressed)
{
	static const struct lowering_case cases[] = {
		{ "4111", "addi sp, sp, -16", "sp = sp-16" },
		{ "4171", "addi sp, sp, -496", "sp = sp-496" },
		{ "e01f", "addi s0, sp, 1020", "s0 = sp+1020" },
		{ "86f7", "sd ra, 488(sp)", "[sp+488]:8 = ra" },
		{ "be70", "ld ra, 488(sp)", "ra = [sp+488]:8s" },
		{ "7e55", "lw a0, 252(sp)", "a0 = [sp+252]:4s" },
		{ "e8c1", "sw a0, 68(a1)", "[a1+68]:4 = a0" },
		{ "22a4", "fsd fs0, 8(sp)", "[sp+8]:8 = ?" },
		{ "bd72", "lui t0, 0xfffef", "t0 = -69632" },
		{ "1691", "add sp, sp, t0", "sp = sp+t0" },
		{ "2281", "mv sp, s0", "sp = s0" },
		{ "0215", "slli a0, a0, 32", "a0 = a0<<32" },
		{ "7981", "srli a0, a0, 30", "a0 = a0 >> 30" },
		{ "05dd", "beqz a0, .-200", "a0 <> 0; jump 0xff38 if ==" },
		{ "99ab", "j .+1366", "jump 0x10556" },
		{ "8297", "jalr a5", "call a5" },
		{ "8280", "ret", "return ra" },
		{ "0290", "ebreak", "stop" },
	};

	check_lowerings(&cw_arch_riscv64, false, cases, CW_COUNT(cases));
}

TEST(full_size)
{
	static const struct lowering_case cases[] = {
		{ "13010181", "addi sp, sp, -2032", "sp = sp-2032" },
		{ "2334117e", "sd ra, 2024(sp)", "[sp+2024]:8 = ra" },
		{ "a30f05fe", "sb zero, -1(a0)", "[a0-1]:1 = ?" },
		{ "03c50500", "lbu a0, 0(a1)", "a0 = [a1]:1" },
		{ "2f25b600", "amoadd.w a0, a1, (a2)", "[a2]:4 = ?; lose a0" },
		{ "33c5c520", "sh2add a0, a1, a2", "a0 = a2+a1<<2" },
		{ "d30405e2", "fmv.x.d s1, fa0", "lose s1" },
		{ "e3e0a700", "bltu a5, a0, .+2048", "a0 <> a5; jump 0x10800 if >" },
		{ "eff00f80", "jal .-4096", "call 0xf000" },
		{ "97002000e780c0ff", "auipc ra, 0x200; jalr ra, -4(ra)",
		  "ra = 0x210000; call 0x20fffc" },
		{ "ef020004", "jal t0, .+64", "t0 = 0x10004; jump 0x10040" },
		{ "73000000", "ecall", "lose a0; system call" },
		{ "ffffffff", ".word 0xffffffff", "invalid" },
	};

	check_lowerings(&cw_arch_riscv64, false, cases, CW_COUNT(cases));
}
