/* MIPS o32. Signal handlers return through the vDSO; no call here needs its fifth argument. */
#define SIGACTION_ARGUMENTS 16, 0
#define ACTION(handler, flags) flags, handler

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
	"lui $25, %hi(start_main)\n"
	"addiu $25, %lo(start_main)\n"
	"move $31, $0\n"
	"addiu $sp, -32\n"
	"jalr $25\n"
	"break\n"
	".cfi_endproc\n"
	END(_start));

__asm__(BEGIN(new_thread)
	".cfi_startproc\n"
	"addiu $5, -32\n"
	"li $2, " NUMBER(__NR_clone) "\n"
	"syscall\n"
	"beqz $2, 1f\n"
	"jr $31\n"
	"1: .cfi_undefined $31\n"
	"lui $25, %hi(thread_main)\n"
	"addiu $25, %lo(thread_main)\n"
	"jalr $25\n"
	"break\n"
	".cfi_endproc\n"
	END(new_thread));
// clang-format on
