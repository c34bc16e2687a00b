/* x86-64 */
#define RESTORER restorer

static inline __attribute__((always_inline)) long system_call(long number, long a, long b, long c,
							      long d, long e)
{
	register long rax __asm__("rax") = number;
	register long rdi __asm__("rdi") = a;
	register long rsi __asm__("rsi") = b;
	register long rdx __asm__("rdx") = c;
	register long r10 __asm__("r10") = d;
	register long r8 __asm__("r8") = e;

	__asm__ volatile("syscall"
			 : "+r"(rax), "+r"(rdi), "+r"(rsi), "+r"(rdx), "+r"(r10), "+r"(r8)
			 :
			 : "rcx", "r11", "memory");
	return rax;
}

// clang-format off
__asm__(BEGIN(_start)
	".cfi_startproc\n"
	".cfi_undefined rip\n"
	"xor %ebp, %ebp\n"
	"call start_main\n"
	"hlt\n"
	".cfi_endproc\n"
	END(_start));

__asm__(BEGIN(new_thread)
	".cfi_startproc\n"
	"mov $" NUMBER(__NR_clone) ", %eax\n"
	"syscall\n"
	"test %rax, %rax\n"
	"jz 1f\n"
	"ret\n"
	"1: .cfi_undefined rip\n"
	"xor %ebp, %ebp\n"
	"call thread_main\n"
	"hlt\n"
	".cfi_endproc\n"
	END(new_thread));

__asm__(BEGIN(restorer)
	"mov $" NUMBER(__NR_rt_sigreturn) ", %rax\n"
	"syscall\n"
	END(restorer));
// clang-format on
