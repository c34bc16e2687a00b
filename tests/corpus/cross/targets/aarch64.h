/* AArch64, in either byte order. Signal handlers return through the vDSO. */

static inline __attribute__((always_inline)) long system_call(long number, long a, long b, long c,
							      long d, long e)
{
	register long x8 __asm__("x8") = number;
	register long x0 __asm__("x0") = a;
	register long x1 __asm__("x1") = b;
	register long x2 __asm__("x2") = c;
	register long x3 __asm__("x3") = d;
	register long x4 __asm__("x4") = e;

	__asm__ volatile("svc 0"
			 : "+r"(x8), "+r"(x0), "+r"(x1), "+r"(x2), "+r"(x3), "+r"(x4)
			 :
			 : "memory");
	return x0;
}

// clang-format off
__asm__(BEGIN(_start)
	".cfi_startproc\n"
	".cfi_undefined x30\n"
	"mov x29, 0\n"
	"mov x30, 0\n"
	"bl start_main\n"
	"brk 0\n"
	".cfi_endproc\n"
	END(_start));

__asm__(BEGIN(new_thread)
	".cfi_startproc\n"
	"mov x8, " NUMBER(__NR_clone) "\n"
	"svc 0\n"
	"cbz x0, 1f\n"
	"ret\n"
	"1: .cfi_undefined x30\n"
	"mov x29, 0\n"
	"bl thread_main\n"
	"brk 0\n"
	".cfi_endproc\n"
	END(new_thread));
// clang-format on
