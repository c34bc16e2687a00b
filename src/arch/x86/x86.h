/* What the x86 tables and their decoder share. */
#pragma once

#include "arch/arch.h"

/* In the order of their encoding. i386 has the first eight, then CW_I386_IP. */
enum {
	CW_X86_AX,
	CW_X86_CX,
	CW_X86_DX,
	CW_X86_BX,
	CW_X86_SP,
	CW_X86_BP,
	CW_X86_SI,
	CW_X86_DI,
	CW_X86_R8,
	CW_X86_R9,
	CW_X86_R10,
	CW_X86_R11,
	CW_X86_R12,
	CW_X86_R13,
	CW_X86_R14,
	CW_X86_R15,
	CW_X86_IP,
	CW_X86_FLAGS,
	CW_X86_FS_BASE,
	CW_I386_IP = CW_X86_R8,
	CW_I386_FLAGS,
};

cw_decode_fn cw_x86_64_decode, cw_i386_decode;
bool cw_x86_64_format(const struct cw_code_bytes *code, char *text, size_t size);
bool cw_i386_format(const struct cw_code_bytes *code, char *text, size_t size);
size_t cw_x86_find_far_jump(const struct cw_code_bytes *code, struct cw_range target);
