/* MIPS, in all three ABIs. Signal handlers return through the vDSO; no call here needs its fifth
 * argument. */
#define SIGACTION_ARGUMENTS 16, 0
#if _MIPS_SIM == _ABI64
#define ACTION(handler, flags) \
	(long)(flags) << (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__ ? 32 : 0), handler
#define ADD "daddiu "
#define CALL(name)                         \
	"lui $25, %highest(" #name ")\n"   \
	"daddiu $25, %higher(" #name ")\n" \
	"dsll $25, 16\n"                   \
	"daddiu $25, %hi(" #name ")\n"     \
	"dsll $25, 16\n"                   \
	"daddiu $25, %lo(" #name ")\n"     \
	"jalr $25\n"
#else
#define ACTION(handler, flags) flags, handler
#define ADD "addiu "
#define CALL(name)                    \
	"lui $25, %hi(" #name ")\n"   \
	"addiu $25, %lo(" #name ")\n" \
	"jalr $25\n"
#endif

static inline __attribute__((always_inline)) long system_call(long number, long a, long b, long c,
							      long d, long e)
{
	register long r2 __asm__("$2") = number;
	register long r4 __asm__("$4") = a;
	register long r5 __asm__("$5") = b;
	register long r6 __asm__("$6") = c;
	register long r7 __asm__("$7") = d;
	register long r8 __asm__("$8") = e;

	__asm__ volatile("syscall"
			 : "+r"(r2), "+r"(r4), "+r"(r5), "+r"(r6), "+r"(r7), "+r"(r8)
			 :
			 : "$1", "$3", "$9", "$10", "$11", "$12", "$13", "$14", "$15", "$24", "$25",
			   "hi", "lo", "memory");
	return r2;
}

// clang-format off
__asm__(BEGIN(_start)
	".cfi_startproc\n"
	".cfi_undefined $31\n"
	"move $31, $0\n"
	ADD "$sp, -32\n"
	CALL(start_main)
	"break\n"
	".cfi_endproc\n"
	END(_start));

__asm__(BEGIN(new_thread)
	".cfi_startproc\n"
	ADD "$5, -32\n"
	"li $2, " NUMBER(__NR_clone) "\n"
	"syscall\n"
	"beqz $2, 1f\n"
	"jr $31\n"
	"1: .cfi_undefined $31\n"
	CALL(thread_main)
	"break\n"
	".cfi_endproc\n"
	END(new_thread));
// clang-format on
