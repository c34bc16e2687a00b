# Symbols whose extents and aliases are known by construction. Each byte's offset is its address
# less that of `first`.
	.macro function name, size
	.type \name, %function
	.size \name, \size
\name:
	.endm

	.text
	.globl first, __first_impl, weak_first, sizeless, whole, last
	.weak weak_first
	function __GI_first, 16
	function __first_impl, 16
	function weak_first, 16
	function first, 16
	.skip 32		# the second half belongs to nothing

	.type sizeless, %function
sizeless:
	ret
	.skip 15

	function whole, 48
	.skip 16
	function nested.part.0, 16
	.skip 16
plain_label:
	.skip 16

	function last, 16
	.skip 16
	.section .note.GNU-stack, "", %progbits
