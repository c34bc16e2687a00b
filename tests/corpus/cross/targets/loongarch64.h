/* LoongArch. Signal handlers return through the vDSO. */

static inline __attribute__((always_inline)) long system_call(long number, long a, long b, long c,
							      long d, long e)
{
	register long a7 __asm__("$a7") = number;
	register long a0 __asm__("$a0") = a;
	register long a1 __asm__("$a1") = b;
	register long a2 __asm__("$a2") = c;
	register long a3 __asm__("$a3") = d;
	register long a4 __asm__("$a4") = e;

	__asm__ volatile("syscall 0"
			 : "+r"(a7), "+r"(a0), "+r"(a1), "+r"(a2), "+r"(a3), "+r"(a4)
			 :
			 : "$t0", "$t1", "$t2", "$t3", "$t4", "$t5", "$t6", "$t7", "$t8", "memory");
	return a0;
}

// clang-format off
__asm__(BEGIN(_start)
	".cfi_startproc\n"
	".cfi_undefined 1\n"
	"move $fp, $zero\n"
	"bl start_main\n"
	"break 0\n"
	".cfi_endproc\n"
	END(_start));

__asm__(BEGIN(new_thread)
	".cfi_startproc\n"
	"li.w $a7, " NUMBER(__NR_clone) "\n"
	"syscall 0\n"
	"beqz $a0, 1f\n"
	"ret\n"
	"1: .cfi_undefined 1\n"
	"move $fp, $zero\n"
	"bl thread_main\n"
	"break 0\n"
	".cfi_endproc\n"
	END(new_thread));
// clang-format on
