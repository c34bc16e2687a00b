/* The MIPS decoder, on what the assembler makes of each line. */
#include "lowering.h"
#include "unit.h"

extern const struct cw_arch cw_arch_mips, cw_arch_mips64;

TEST(mips_o32)
{
	static const struct lowering_case cases[] = {
		{ "e0ffbd27", "addiu $sp,$sp,-32", "sp = sp-32" },
		{ "1c00bfaf", "sw $ra,28($sp)", "[sp+28]:4 = ra" },
		{ "1c00bf8f", "lw $ra,28($sp)", "ra = [sp+28]:4s" },
		{ "25f0a003", "move $fp,$sp", "s8 = sp" },
		{ "23e8a303", "subu $sp,$sp,$v1", "sp = sp-v1" },
		{ "0100033c", "lui $v1,1", "v1 = 0x10000" },
		{ "70116334", "ori $v1,$v1,0x1170", "v1 = v1 | 0x1170" },
		{ "04181d7c", "ins $sp,$zero,0,4", "sp = sp & 0xfffffffffffffff0" },
		{ "80200400", "sll $a0,$a0,2", "a0 = a0<<2" },
		{ "000040ac", "sw $zero,0($v0)", "[v0]:4 = ?" },
		{ "03008288", "lwl $v0,3($a0)", "tmp2 = [a0+3]:4; lose v0" },
		{ "000082e0", "sc $v0,0($a0)", "[a0]:4 = ?; lose v0" },
		{ "1000b4f7", "sdc1 $f20,16($sp)", "[sp+16]:8 = ?" },
		{ "02808570", "mul $s0,$a0,$a1", "lose s0" },
		{ "3be8037c", "rdhwr $v1,$29", "lose v1" },
		{ "00000000", "nop", "padding" },
	};

	check_lowerings(&cw_arch_mips, false, cases, CW_COUNT(cases));
}

TEST(mips_transfers)
{
	static const struct lowering_case cases[] = {
		{ "0800e003", "jr $ra", "return ra, delay" },
		{ "09f82003", "jalr $t9", "call t9, delay" },
		{ "08002003", "jr $t9", "jump t9, delay" },
		{ "0f001104", "bal .+64", "call 0x10040, delay" },
		{ "01001104", "bal .+8", "ra = 0x10008" },
		{ "0001010c", "jal 0x40400", "call 0x40400, delay" },
		{ "fdff0010", "b .-8", "jump 0xfff8, delay" },
		{ "03008554", "bnel $a0,$a1,.+16", "jump 0x10010 if ?, delay if taken" },
		{ "03000145", "bc1t .+16", "jump 0x10010 if ?, delay" },
		{ "0900822c", "sltiu $v0,$a0,9", "a0 <> 9; lose v0" },
		{ "03004010", "beqz $v0,.+16", "jump 0x10010 if >=, delay" },
		{ "0d000700", "break 7", "stop" },
		{ "f401a000", "teq $a1,$zero,7", "" },
	};

	check_lowerings(&cw_arch_mips, false, cases, CW_COUNT(cases));
}

TEST(mips_n64_big_endian)
{
	static const struct lowering_case cases[] = {
		{ "67bdffd0", "daddiu $sp,$sp,-48", "sp = sp-48" },
		{ "ffbf0028", "sd $ra,40($sp)", "[sp+40]:8 = ra" },
		{ "dfbc0020", "ld $gp,32($sp)", "gp = [sp+32]:8" },
		{ "0399e02d", "daddu $gp,$gp,$t9", "gp = gp+t9" },
		{ "0008403c", "dsll32 $a4,$a4,0", "a4 = a4<<32" },
		{ "03ace82f", "dsubu $sp,$sp,$t0", "sp = sp-t0" },
	};

	check_lowerings(&cw_arch_mips64, true, cases, CW_COUNT(cases));
}
