/* s390x and 31-bit s390. Signal handlers return through the vDSO. */
#ifdef __s390x__
#define COPY "lgr "
#define TEST "ltgr "
#define MAKE_FRAME "aghi %r15, -160\n"
#else
#define COPY "lr "
#define TEST "ltr "
#define MAKE_FRAME "ahi %r15, -96\n"
#endif

static inline __attribute__((always_inline)) long system_call(long number, long a, long b, long c,
							      long d, long e)
{
	register long r1 __asm__("r1") = number;
	register long r2 __asm__("r2") = a;
	register long r3 __asm__("r3") = b;
	register long r4 __asm__("r4") = c;
	register long r5 __asm__("r5") = d;
	register long r6 __asm__("r6") = e;

	__asm__ volatile("svc 0"
			 : "+r"(r1), "+r"(r2), "+r"(r3), "+r"(r4), "+r"(r5), "+r"(r6)
			 :
			 : "memory");
	return r2;
}

// clang-format off
__asm__(BEGIN(_start)
	".cfi_startproc\n"
	".cfi_undefined %r14\n"
	MAKE_FRAME
	"xc 0(8, %r15), 0(%r15)\n"
	"brasl %r14, start_main\n"
	".short 0\n"
	".cfi_endproc\n"
	END(_start));

__asm__(BEGIN(new_thread)
	".cfi_startproc\n"
	COPY "%r0, %r2\n"
	COPY "%r2, %r3\n"
	COPY "%r3, %r0\n"
	"svc " NUMBER(__NR_clone) "\n"
	TEST "%r2, %r2\n"
	"bner %r14\n"
	".cfi_undefined %r14\n"
	MAKE_FRAME
	"xc 0(8, %r15), 0(%r15)\n"
	"brasl %r14, thread_main\n"
	".short 0\n"
	".cfi_endproc\n"
	END(new_thread));
// clang-format on
