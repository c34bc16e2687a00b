/* PA-RISC. Signal handlers return through the vDSO. */
#define STACK_START(stack) (stack)

static inline __attribute__((always_inline)) long system_call(long number, long a, long b, long c,
							      long d, long e)
{
	register long r20 __asm__("r20") = number;
	register long r26 __asm__("r26") = a;
	register long r25 __asm__("r25") = b;
	register long r24 __asm__("r24") = c;
	register long r23 __asm__("r23") = d;
	register long r22 __asm__("r22") = e;
	register long r28 __asm__("r28");

	__asm__ volatile("ble 0x100(%%sr2, %%r0)\n nop"
			 : "+r"(r20), "+r"(r26), "+r"(r25), "+r"(r24), "+r"(r23), "+r"(r22),
			   "=r"(r28)
			 :
			 : "r1", "r2", "r21", "r29", "r31", "memory");
	return r28;
}

// clang-format off
__asm__(BEGIN(_start)
	" .cfi_startproc\n"
	" .cfi_undefined %r2\n"
	" ldil L%$global$, %dp\n"
	" ldo R%$global$(%dp), %dp\n"
	" ldo 64(%sp), %sp\n"
	" bl start_main, %r2\n"
	" nop\n"
	" iitlbp %r0, (%sr0, %r0)\n"
	" .cfi_endproc\n"
	END(_start));

__asm__(BEGIN(new_thread)
	" .cfi_startproc\n"
	" ldo 64(%r25), %r25\n"
	" ble 0x100(%sr2, %r0)\n"
	" ldi " NUMBER(__NR_clone) ", %r20\n"
	" comib,=,n 0, %r28, 1f\n"
	" bv,n %r0(%r2)\n"
	"1: .cfi_undefined %r2\n"
	" bl thread_main, %r2\n"
	" nop\n"
	" iitlbp %r0, (%sr0, %r0)\n"
	" .cfi_endproc\n"
	END(new_thread));
// clang-format on
