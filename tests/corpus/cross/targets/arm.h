/* ARM and Thumb. Signal handlers return through the kernel's signal page. */

#ifdef __thumb__
#define BEGIN_FUNCTION(name) ".syntax unified\n.thumb\n.thumb_func\n" BEGIN(name)
#else
#define BEGIN_FUNCTION(name) ".syntax unified\n.arm\n" BEGIN(name)
#endif
#define END_FUNCTION END

/*
 * The call's number goes in r7, which is Thumb's frame pointer: it must be put back, and the
 * unwind tables must know where it is meanwhile. clang saves it anyway, and refuses to be asked.
 */
#ifdef __clang__
#define SAVE_R7
#else
#define SAVE_R7 "r7",
#endif

static inline __attribute__((always_inline)) long system_call(long number, long a, long b, long c,
							      long d, long e)
{
	register long ip __asm__("ip") = number;
	register long r0 __asm__("r0") = a;
	register long r1 __asm__("r1") = b;
	register long r2 __asm__("r2") = c;
	register long r3 __asm__("r3") = d;
	register long r4 __asm__("r4") = e;

	__asm__ volatile("mov r5, r7; mov r7, ip; svc 0; mov r7, r5"
			 : "+r"(ip), "+r"(r0), "+r"(r1), "+r"(r2), "+r"(r3), "+r"(r4)
			 :
			 : "r5", SAVE_R7 "memory");
	return r0;
}

// clang-format off
__asm__(BEGIN_FUNCTION(_start)
	".fnstart\n"
	".cantunwind\n"
	"mov fp, #0\n"
	"mov lr, #0\n"
	"bl start_main\n"
	"udf #0\n"
	".fnend\n"
	END_FUNCTION(_start));

__asm__(BEGIN_FUNCTION(new_thread)
	".fnstart\n"
	".cantunwind\n"
	"mov ip, r7\n"
	"mov r7, #" NUMBER(__NR_clone) "\n"
	"svc 0\n"
	"mov r7, ip\n"
	"cmp r0, #0\n"
	"it ne\n"
	"bxne lr\n"
	"mov fp, #0\n"
	"mov r7, #0\n"
	"bl thread_main\n"
	"udf #0\n"
	".fnend\n"
	END_FUNCTION(new_thread));
// clang-format on

/* The unwind tables name these, but nothing here throws. */
char __aeabi_unwind_cpp_pr0, __aeabi_unwind_cpp_pr1;
