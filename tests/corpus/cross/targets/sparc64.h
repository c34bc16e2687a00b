/* sparc64. The kernel adds 8 to the restorer, as to any return address. */
#define SIGACTION_ARGUMENTS (long)restorer - 8, 8

static inline __attribute__((always_inline)) long system_call(long number, long a, long b, long c,
							      long d, long e)
{
	register long g1 __asm__("g1") = number;
	register long o0 __asm__("o0") = a;
	register long o1 __asm__("o1") = b;
	register long o2 __asm__("o2") = c;
	register long o3 __asm__("o3") = d;
	register long o4 __asm__("o4") = e;

	__asm__ volatile("ta 0x6d"
			 : "+r"(g1), "+r"(o0), "+r"(o1), "+r"(o2), "+r"(o3), "+r"(o4)
			 :
			 : "cc", "memory");
	return o0;
}

// clang-format off
__asm__(BEGIN(_start)
	".cfi_startproc\n"
	".cfi_undefined %o7\n"
	"mov %g0, %fp\n"
	"sub %sp, 48, %sp\n"
	"call start_main\n"
	"nop\n"
	"illtrap 0\n"
	".cfi_endproc\n"
	END(_start));

__asm__(BEGIN(new_thread)
	".cfi_startproc\n"
	"sub %o1, 2047 + 192, %o1\n"
	"mov " NUMBER(__NR_clone) ", %g1\n"
	"ta 0x6d\n"
	"brnz %o1, 1f\n"
	"nop\n"
	"retl\n"
	"nop\n"
	"1: .cfi_undefined %o7\n"
	"mov %g0, %fp\n"
	"call thread_main\n"
	"nop\n"
	"illtrap 0\n"
	".cfi_endproc\n"
	END(new_thread));

__asm__(BEGIN(restorer)
	"mov " NUMBER(__NR_rt_sigreturn) ", %g1\n"
	"ta 0x6d\n"
	END(restorer));
// clang-format on
