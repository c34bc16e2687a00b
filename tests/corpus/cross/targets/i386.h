/* i386. Signal handlers return through the vDSO. */

static inline __attribute__((always_inline)) long system_call(long number, long a, long b, long c,
							      long d, long e)
{
	register long eax __asm__("eax") = number;
	register long ebx __asm__("ebx") = a;
	register long ecx __asm__("ecx") = b;
	register long edx __asm__("edx") = c;
	register long esi __asm__("esi") = d;
	register long edi __asm__("edi") = e;

	__asm__ volatile("int $0x80"
			 : "+r"(eax), "+r"(ebx), "+r"(ecx), "+r"(edx), "+r"(esi), "+r"(edi)
			 :
			 : "memory");
	return eax;
}

// clang-format off
__asm__(BEGIN(_start)
	".cfi_startproc\n"
	".cfi_undefined eip\n"
	"xor %ebp, %ebp\n"
	"call start_main\n"
	"hlt\n"
	".cfi_endproc\n"
	END(_start));

__asm__(BEGIN(new_thread)
	".cfi_startproc\n"
	"push %ebx\n"
	".cfi_adjust_cfa_offset 4\n"
	".cfi_offset ebx, -8\n"
	"mov 8(%esp), %ebx\n"
	"mov 12(%esp), %ecx\n"
	"mov $" NUMBER(__NR_clone) ", %eax\n"
	"int $0x80\n"
	"test %eax, %eax\n"
	"jz 1f\n"
	"pop %ebx\n"
	".cfi_adjust_cfa_offset -4\n"
	".cfi_restore ebx\n"
	"ret\n"
	"1: .cfi_undefined eip\n"
	"xor %ebp, %ebp\n"
	"call thread_main\n"
	"hlt\n"
	".cfi_endproc\n"
	END(new_thread));
// clang-format on
