/* m68k. The kernel writes signal trampolines on the stack. */

static inline __attribute__((always_inline)) long system_call(long number, long a, long b, long c,
							      long d, long e)
{
	register long d0 __asm__("d0") = number;
	register long d1 __asm__("d1") = a;
	register long d2 __asm__("d2") = b;
	register long d3 __asm__("d3") = c;
	register long d4 __asm__("d4") = d;
	register long d5 __asm__("d5") = e;

	__asm__ volatile("trap #0"
			 : "+r"(d0)
			 : "r"(d1), "r"(d2), "r"(d3), "r"(d4), "r"(d5)
			 : "memory");
	return d0;
}

// clang-format off
__asm__(BEGIN(_start)
	".cfi_startproc\n"
	".cfi_undefined 24\n"
	"sub.l %fp, %fp\n"
	"jsr start_main\n"
	"illegal\n"
	".cfi_endproc\n"
	END(_start));

__asm__(BEGIN(new_thread)
	".cfi_startproc\n"
	"move.l %d2, %a0\n"
	"movem.l 4(%sp), %d1-%d2\n"
	"moveq #" NUMBER(__NR_clone) ", %d0\n"
	"trap #0\n"
	"move.l %a0, %d2\n"
	"tst.l %d0\n"
	"jeq 1f\n"
	"rts\n"
	"1: .cfi_undefined 24\n"
	"sub.l %fp, %fp\n"
	"jsr thread_main\n"
	"illegal\n"
	".cfi_endproc\n"
	END(new_thread));
// clang-format on
