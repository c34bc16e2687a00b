/*
 * A probe is an instruction with a label, which the tests look up. A comment "at NAME" marks the
 * line that a test expects.
 */
#pragma once

#if defined(__s390x__)
#define NOP "nopr %r0"
#else
#define NOP "nop"
#endif
#define PROBE(name) __asm__ volatile(".globl " #name "\n" #name ": " NOP)
#define INLINED __attribute__((always_inline)) inline
#define KEPT __attribute__((noinline))
