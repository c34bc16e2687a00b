/* 32-bit PowerPC. Signal handlers return through the vDSO. */

static inline __attribute__((always_inline)) long system_call(long number, long a, long b, long c,
							      long d, long e)
{
	register long r0 __asm__("r0") = number;
	register long r3 __asm__("r3") = a;
	register long r4 __asm__("r4") = b;
	register long r5 __asm__("r5") = c;
	register long r6 __asm__("r6") = d;
	register long r7 __asm__("r7") = e;

	__asm__ volatile("sc"
			 : "+r"(r0), "+r"(r3), "+r"(r4), "+r"(r5), "+r"(r6), "+r"(r7)
			 :
			 : "r8", "r9", "r10", "r11", "r12", "ctr", "cr0", "xer", "memory");
	return r3;
}

// clang-format off
__asm__(BEGIN(_start)
	".cfi_startproc\n"
	".cfi_undefined lr\n"
	"clrrwi 1, 1, 4\n"
	"li 0, 0\n"
	"mtlr 0\n"
	"stwu 0, -16(1)\n"
	"bl start_main\n"
	"trap\n"
	".cfi_endproc\n"
	END(_start));

__asm__(BEGIN(new_thread)
	".cfi_startproc\n"
	"li 0, " NUMBER(__NR_clone) "\n"
	"sc\n"
	"cmpwi 3, 0\n"
	"bnelr\n"
	".cfi_undefined lr\n"
	"stwu 3, -16(1)\n"
	"bl thread_main\n"
	"trap\n"
	".cfi_endproc\n"
	END(new_thread));
// clang-format on
