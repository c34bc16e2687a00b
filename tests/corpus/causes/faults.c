/*
 * usage: faults CRASH [HANDLER]
 * Commits one fault, in a function named for it. It prints the address where it knows that.
 */
#define _GNU_SOURCE
#include <fcntl.h>
#include <fenv.h>
#include <limits.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

#define CRASH __attribute__((noinline, used)) void

struct row {
	char padding[24];
	int value;
	char more[0x20000];
	int far;
};

static volatile int sink, zero, minus_one = -1, lowest = INT_MIN;
static struct row *volatile no_row;
static void (*volatile no_function)(void);
static sigjmp_buf recovery;

static void *announce(void *address)
{
	printf("%p\n", address);
	fflush(stdout);
	return address;
}

static void *map(int protection)
{
	return announce(mmap(NULL, 4096, protection, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
}

CRASH null_read(void)
{
	sink = *(volatile int *)no_row;
}

CRASH null_write(void)
{
	no_row->value = 1;
}

CRASH null_far(void)
{
	no_row->far = 1;
}

CRASH null_call(void)
{
	no_function();
	sink++;
}

CRASH data_call(void)
{
	no_function = (void (*)(void))map(PROT_READ | PROT_WRITE);
	no_function();
	sink++;
}

CRASH text_call(void)
{
	memset((void *)&no_function, 'A', sizeof(no_function));
	no_function();
	sink++;
}

CRASH bad_return(void)
{
	((void *volatile *)__builtin_frame_address(0))[1] = (void *)0x12345678;
}

CRASH text_return(void)
{
	((volatile uintptr_t *)__builtin_frame_address(0))[1] = UINTPTR_MAX / 255 * 'A';
}

CRASH read_only(void)
{
	*(volatile char *)announce("constant") = 1;
}

CRASH protected_read(void)
{
	sink = *(volatile int *)map(PROT_NONE);
}

CRASH unmapped(void)
{
	sink = *(volatile int *)announce((void *)0x12345678);
}

CRASH non_canonical(void)
{
	memset((void *)&no_row, 'k', sizeof(no_row));
	*(volatile int *)announce(no_row) = 1;
}

CRASH misaligned(void)
{
	typedef float vector __attribute__((vector_size(16)));
	static vector vectors[2];

	vector *volatile at = announce((char *)vectors + 4);

	*(volatile vector *)at = vectors[1];
}

CRASH truncated(void)
{
	int fd = open("table.db", O_RDWR | O_CREAT, 0600);
	sink = ftruncate(fd, 0x20000);
	char *table = mmap(NULL, 0x20000, PROT_READ, MAP_SHARED, fd, 0);

	sink = ftruncate(fd, 0);
	sink = *(volatile char *)announce(table + 0x10010);
}

CRASH divide(void)
{
	sink = lowest / zero;
}

CRASH divide_overflow(void)
{
	sink = lowest / minus_one;
}

CRASH float_divide(void)
{
#ifdef __GLIBC__
	feenableexcept(FE_DIVBYZERO);
#endif
	sink = (int)(1.0 / zero);
}

CRASH trap(void)
{
	__builtin_trap();
}

CRASH illegal(void)
{
	__asm__ volatile(".long 0xffffffff");
}

CRASH ping(void);

CRASH pong(void)
{
	if (!zero)
		ping();
	sink++;
}

CRASH ping(void)
{
	if (!zero)
		pong();
	sink--;
}

static void *run_ping(void *unused)
{
	ping();
	return unused;
}

CRASH thread_overflow(void)
{
	pthread_attr_t attributes;
	pthread_t thread;

	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, 128 * 1024);
	pthread_create(&thread, &attributes, run_ping, NULL);
	pthread_join(thread, NULL);
}

CRASH huge_frame(void)
{
	volatile char buffer[32 << 20];

	buffer[zero] = 1;
}

/* Runs off the stack's other end, which is no overflow. */
CRASH stack_overrun(void)
{
	char start = 0;

	for (volatile char *volatile at = &start;; at++)
		sink = *at;
}

CRASH killed(void)
{
	pid_t parent = getpid(), child = fork();

	if (!child) {
		announce((void *)(uintptr_t)getpid());
		_exit(kill(parent, SIGSEGV));
	}
	pause();
}

#ifdef __x86_64__
#define WITH_STACK(sp, code) __asm__ volatile("movabs $" sp ", %rsp; " code)
#else
#define WITH_STACK(sp, code) abort()
#endif

CRASH null_stack(void)
{
	WITH_STACK("0", "push %rax");
}

CRASH wild_stack(void)
{
	WITH_STACK("0x12345678", "call abort");
}

CRASH text_stack(void)
{
	WITH_STACK("0x4141414141414141", "ret");
}

static void *abort_other_thread(void *thread)
{
	usleep(50000);
	pthread_kill(*(pthread_t *)thread, SIGABRT);
	pause();
	return NULL;
}

static void start_watchdog(void)
{
	static pthread_t self, watchdog;

	self = pthread_self();
	pthread_create(&watchdog, NULL, abort_other_thread, &self);
}

CRASH idle_target(void)
{
	start_watchdog();
	pause();
}

CRASH busy_target(void)
{
	start_watchdog();
	for (;;)
		sink = 0;
}

static void *interrupt_other_thread(void *thread)
{
	usleep(50000);
	pthread_kill(*(pthread_t *)thread, SIGILL);
	pause();
	return NULL;
}

/* A fault's signal arrives at an instruction that cannot have raised it. */
CRASH innocent_target(void)
{
	pthread_t self = pthread_self(), other;

	pthread_create(&other, NULL, interrupt_other_thread, &self);
	for (;;)
		sink = 0;
}

/* Recursion with no cycle of calls to name. */
CRASH wander(void)
{
	static unsigned state = 1;

	state = state * 1103515245 + 12345;
	if (state >> 31) {
		wander();
		sink = 1;
	} else {
		wander();
		__asm__ volatile("nop");
	}
}

CRASH raised(void)
{
	sink = raise(SIGSEGV);
}

CRASH aborted(void)
{
	abort();
}

CRASH file_limit(void)
{
	int fd = open("big", O_WRONLY | O_CREAT, 0600);

	setrlimit(RLIMIT_FSIZE, &(struct rlimit){ 1 << 24, 1 << 24 });
	sink = (int)pwrite(fd, "x", 1, 1 << 25);
}

CRASH forbidden_call(void)
{
	struct sock_filter deny = BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_TRAP);

	prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
	prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){ 1, &deny });
	sink = getppid();
}

static void handle(int number, void (*handler)(int), int flags)
{
	static char stack[1 << 16];

	sigaltstack(&(stack_t){ .ss_sp = stack, .ss_size = sizeof(stack) }, NULL);
	sigaction(number,
		  &(struct sigaction){ .sa_handler = handler, .sa_flags = flags | SA_ONSTACK },
		  NULL);
}

static void raise_again(int number)
{
	sink = raise(number);
}

static void give_up(int number)
{
	sink = number;
	abort();
}

static void crash_again(int number)
{
	*(volatile int *)0x7654320 = number;
}

static void recover(int number)
{
	siglongjmp(recovery, number);
}

/* A fault is survived. Its siginfo and address then linger where an alarm's handler aborts. */
CRASH old_fault(void)
{
	handle(SIGSEGV, recover, SA_SIGINFO);
	if (!sigsetjmp(recovery, 1))
		null_write();
	handle(SIGALRM, give_up, 0);
	ualarm(1000, 0);
	pause();
}

static void map_and_give_up(int number)
{
	if (mmap(no_row, 4096, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0))
		give_up(number);
}

/* By the time of the dump, something lies at the address of the fault. */
CRASH remapped(void)
{
	no_row = map(PROT_WRITE);
	handle(SIGSEGV, map_and_give_up, SA_SIGINFO);
	munmap(no_row, 4096);
	no_row->padding[0] = 1;
}

static void install(const char *name)
{
	static const int signals[] = { SIGSEGV, SIGBUS, SIGFPE, SIGILL };
	int flags = SA_RESETHAND | (strstr(name, "info") ? SA_SIGINFO : 0);

	for (size_t i = 0; i < sizeof(signals) / sizeof(*signals); i++) {
		if (strstr(name, "raise"))
			handle(signals[i], raise_again, flags | SA_NODEFER);
		else if (strstr(name, "return"))
			handle(signals[i], raise_again, flags);
		else
			handle(signals[i], strstr(name, "abort") ? give_up : crash_again, flags);
	}
}

int main(int argc, char **argv)
{
	// clang-format off
#define X(name) { #name, name },
	static const struct {
		const char *name;
		void (*run)(void);
	} crashes[] = {
		X(null_read) X(null_write) X(null_far) X(null_call) X(data_call) X(text_call)
		X(bad_return) X(text_return) X(read_only) X(protected_read) X(unmapped)
		X(non_canonical) X(misaligned) X(truncated) X(divide) X(divide_overflow)
		X(float_divide) X(trap) X(illegal) X(ping) X(thread_overflow) X(huge_frame)
		X(stack_overrun) X(killed) X(raised) X(aborted) X(file_limit) X(forbidden_call)
		X(old_fault) X(null_stack) X(wild_stack) X(text_stack) X(idle_target) X(busy_target)
		X(wander) X(innocent_target) X(remapped)
	};
	// clang-format on

	setrlimit(RLIMIT_STACK, &(struct rlimit){ 256 * 1024, 256 * 1024 });
	if (argc > 2)
		install(argv[2]);
	for (size_t i = 0; argc > 1 && i < sizeof(crashes) / sizeof(*crashes); i++) {
		if (!strcmp(argv[1], crashes[i].name))
			crashes[i].run();
	}
	return 1;
}
