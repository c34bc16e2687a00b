/* RISC-V. Signal handlers return through the vDSO. */

static inline __attribute__((always_inline)) long system_call(long number, long a, long b, long c,
							      long d, long e)
{
	register long a7 __asm__("a7") = number;
	register long a0 __asm__("a0") = a;
	register long a1 __asm__("a1") = b;
	register long a2 __asm__("a2") = c;
	register long a3 __asm__("a3") = d;
	register long a4 __asm__("a4") = e;

	__asm__ volatile("ecall"
			 : "+r"(a7), "+r"(a0), "+r"(a1), "+r"(a2), "+r"(a3), "+r"(a4)
			 :
			 : "memory");
	return a0;
}

// clang-format off
__asm__(BEGIN(_start)
	".cfi_startproc\n"
	".cfi_undefined ra\n"
	".option push\n"
	".option norelax\n"
	"lla gp, __global_pointer$\n"
	".option pop\n"
	"li s0, 0\n"
	"call start_main\n"
	"ebreak\n"
	".cfi_endproc\n"
	END(_start));

__asm__(BEGIN(new_thread)
	".cfi_startproc\n"
	"li a7, " NUMBER(__NR_clone) "\n"
	"ecall\n"
	"beqz a0, 1f\n"
	"ret\n"
	"1: .cfi_undefined ra\n"
	"li s0, 0\n"
	"call thread_main\n"
	"ebreak\n"
	".cfi_endproc\n"
	END(new_thread));
// clang-format on
