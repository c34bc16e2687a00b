# Functions without a size, each followed by a neighbour that has no symbol and no CFI.
# The section `extents` lists each function's start, its end, and its neighbour's end.
	.macro function name, type=%function
	.balign 16
	.globl \name
	.type \name, \type
\name:
.Lstart_\name:
	.endm

	.macro neighbour name, alignment=1
.Lend_\name:
	.balign \alignment
.Lneighbour_\name:
	push %rbx
	test %edi, %edi
	jz 9f
	mov (%rdi), %eax
9:	pop %rbx
	ret
.Lpast_\name:
	.pushsection extents, "", %progbits
	.quad .Lstart_\name, .Lend_\name, .Lpast_\name
	.popsection
	.endm

	.text
	.type kept_local, %function
kept_local:
.Lhelper:
	ret
	.size kept_local, 1
.Lfatal:
	ud2

	function leaf
	mov (%rdi), %eax
	ret
	neighbour leaf

	function untyped, %notype
	mov (%rdi), %eax
	ret
	neighbour untyped, 16

	function two_returns
	test %edi, %edi
	jz 1f
	ret
	.balign 16
1:	mov (%rdi), %eax
	ret
	neighbour two_returns

	function loop_tested_last
	jmp 2f
1:	add (%rdi), %eax
	dec %esi
2:	test %esi, %esi
	jnz 1b
	ret
	neighbour loop_tested_last

	function calls_twice
	push %rbx
	call .Lhelper
	call .Lhelper
	pop %rbx
	ret
	neighbour calls_twice

	function calls_its_neighbour
	push %rbx
	call .Lneighbour_calls_its_neighbour
	call .Lfatal
	neighbour calls_its_neighbour

	function jumps_to_its_neighbour
	inc %edi
	jmp .Lneighbour_jumps_to_its_neighbour
	neighbour jumps_to_its_neighbour

	function jumps_through_a_pointer
	jmp *(%rdi)
	neighbour jumps_through_a_pointer

	function jumps_through_a_table
	jmp *(%rdi,%rsi,8)
	neighbour jumps_through_a_table

	function never_returns
	push %rbx
	call .Lfatal
	neighbour never_returns

	function never_returns_without_a_frame
	call .Lfatal
	neighbour never_returns_without_a_frame

	function jumps_past_its_last_call
	push %rbx
	test %edi, %edi
	jz 1f
	pop %rbx
	jmp .Lneighbour_jumps_past_its_last_call
1:	call .Lfatal
	neighbour jumps_past_its_last_call

	function reads_its_address
	call .Lhelper
	mov (%rdi), %eax
	ret
	neighbour reads_its_address

	function switches
	push %rbx
	jmp *(%rdi,%rsi,8)
	mov $1, %eax
	pop %rbx
	ret
	mov $2, %eax
	pop %rbx
	ret
	neighbour switches

	function keeps_a_frame_pointer
	push %rbp
	mov %rsp, %rbp
	and $-32, %rsp
	call .Lhelper
	jmp 1f
	.byte 0x06, 0x07 # no instructions
1:	leave
	ret
	neighbour keeps_a_frame_pointer
	.section .note.GNU-stack, "", %progbits
