/*
 * x86-64 code that compilers emit, and that looks like something else. Each function's CFI is the
 * truth for the call that returns to its label `NAME_site`.
 */
.macro function name, size
	.p2align 4
\name:
	.cfi_startproc
	sub $\size, %rsp
	.cfi_adjust_cfa_offset \size
.endm

.macro finish size
	add $\size, %rsp
	ret
	.cfi_endproc
.endm

.macro dies site
	call abort@plt
\site:
.endm

.macro cases table, case, count
	.pushsection .rodata
\table:
	.rept \count
	.long \case - \table
	.endr
	.popsection
.endm

.macro switch table
	lea \table(%rip), %rcx
	movslq (%rcx, %rax, 4), %rax
	add %rcx, %rax
	jmp *%rax
.endm

/* The comparison is no range check, and what follows the table leads into the next function. */
function unchecked_switch, 56
	call *%rdx
unchecked_switch_site:
	cmp $7, %rsi
	ja 1f
	switch short_table
1:	ud2
only_case:
	call *%rdx
	finish 56

function neighbour, 24
	movabs $0x9090909090909090, %rax
neighbours_end:
	finish 24

	cases short_table, only_case, 2
	.pushsection .rodata
	.long neighbours_end - short_table
	.rept 5
	.long neighbours_end - 4 - short_table
	.endr
	.popsection

/* One pushed argument makes a block look like a function with an aligned call. */
function pushed_argument, 72
	test %edi, %edi
	jnz 1f
	jmp 2f
	.p2align 4
1:	mov %r12, %rsi
	push %rax
	call returns
	pop %rax
	dies pushed_argument_site
2:	call returns
	finish 72

function returns, 8
	finish 8

/* An interpreter's function, which reads a global through a callee-saved register. */
function global_register, 40
	mov 8(%r15), %rdi
	dies global_register_site
	.cfi_endproc

/* The function that it jumps to makes more calls than it does itself. */
	.p2align 4
tail_caller:
	.cfi_startproc
	test %edi, %edi
	jz busy
	sub $88, %rsp
	.cfi_adjust_cfa_offset 88
	call returns
	add $88, %rsp
	ret
	dies tail_caller_site
	.cfi_endproc

function busy, 24
	.rept 4
	call returns
	.endr
	finish 24

/* Jumps within the cold part land nearer to the call than the one that enters it. */
	.p2align 4
cold_part:
	.cfi_startproc
	.cfi_def_cfa_offset 112
	jmp 2f
1:	dies cold_part_site
	.skip 256, 0xcc
2:	.rept 6
	{disp32} jz 1b
	.endr
	ud2
	.cfi_endproc

	.skip 0x4000, 0xcc
function hot_part, 104
	call returns
	{disp32} js cold_part
	finish 104

	.section .note.GNU-stack, "", @progbits
