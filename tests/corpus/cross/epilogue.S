/* AArch64: faults after its frame is popped, where CFI like clang's still describes the body. */
.macro function name
	.globl \name
	.type \name, %function
\name:
	.cfi_startproc
	str x30, [sp, -16]!
	.cfi_def_cfa_offset 16
	.cfi_offset x30, -16
.endm

.macro end name
	.cfi_endproc
	.size \name, . - \name
.endm

function inner
	mov x0, 0
	ldr x30, [sp], 16
	str x0, [x0]
	ret
end inner

function outer
	bl inner
	ldr x30, [sp], 16
	ret
end outer

function _start
	.cfi_undefined x30
	bl outer
	brk 0
end _start
