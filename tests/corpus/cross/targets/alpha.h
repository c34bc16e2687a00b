/* Alpha. With no restorer, the kernel writes the trampoline on the stack. */

static inline __attribute__((always_inline)) long system_call(long number, long a, long b, long c,
							      long d, long e)
{
	register long r0 __asm__("$0") = number;
	register long r16 __asm__("$16") = a;
	register long r17 __asm__("$17") = b;
	register long r18 __asm__("$18") = c;
	register long r19 __asm__("$19") = d;
	register long r20 __asm__("$20") = e;

	__asm__ volatile("callsys"
			 : "+r"(r0), "+r"(r16), "+r"(r17), "+r"(r18), "+r"(r19), "+r"(r20)
			 :
			 : "$1", "$2", "$3", "$4", "$5", "$6", "$7", "$8", "$21", "$22", "$23",
			   "$24", "$25", "$27", "$28", "memory");
	return r0;
}

// clang-format off
__asm__(BEGIN(_start)
	".cfi_startproc\n"
	".cfi_undefined $26\n"
	"br $29, 1f\n"
	"1: ldgp $29, 0($29)\n"
	"mov 0, $15\n"
	"jsr $26, start_main\n"
	"halt\n"
	".cfi_endproc\n"
	END(_start));

__asm__(BEGIN(new_thread)
	".cfi_startproc\n"
	"lda $0, " NUMBER(__NR_clone) "\n"
	"callsys\n"
	"beq $0, 1f\n"
	"ret\n"
	"1: .cfi_undefined $26\n"
	"mov 0, $15\n"
	"jsr $26, thread_main\n"
	"halt\n"
	".cfi_endproc\n"
	END(new_thread));
// clang-format on
