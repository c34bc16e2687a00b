/*
 * usage: kernel_faults CRASH
 * Crashes in which the kernel's account is not what it seems. It prints the address where it knows
 * that.
 */
#define _GNU_SOURCE
#include <assert.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define CRASH __attribute__((noinline, used)) void

enum {
	CONTROL_PROTECTION = 10, /* SEGV_CPERR, which older headers lack */
	ALIGNMENT_CHECK_FLAG = 0x40000,
};

static _Alignas(16) char buffer[16];
static volatile int zero;

static void *announce(void *address)
{
	printf("%p\n", address);
	fflush(stdout);
	return address;
}

CRASH privileged(void)
{
	__asm__ volatile("cli");
}

CRASH alignment_check(void)
{
	__asm__ volatile("pushf; orl %1, (%%rsp); popf; movl $1, (%0)"
			 :
			 : "r"(announce(buffer + 1)), "i"(ALIGNMENT_CHECK_FLAG)
			 : "memory");
}

CRASH beyond_shared_memory(void)
{
	char *shared = mmap(NULL, 4096, PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);

	shared = mremap(shared, 4096, 8192, MREMAP_MAYMOVE);
	*(volatile char *)announce(shared + 5000) = 1;
}

/* Where the fault needs special hardware, the thread queues the siginfo that the kernel would. */
static void simulate(int number, int code, void *address)
{
	siginfo_t info = { .si_signo = number, .si_code = code, .si_addr = address };

	syscall(SYS_rt_tgsigqueueinfo, getpid(), gettid(), number, &info);
}

CRASH failed_memory(void)
{
	simulate(SIGBUS, BUS_MCEERR_AO, announce(buffer));
}

CRASH late_tag_check(void)
{
	simulate(SIGSEGV, SEGV_MTEAERR, NULL);
}

CRASH control_protection(void)
{
	simulate(SIGSEGV, CONTROL_PROTECTION, NULL);
}

CRASH timer(void)
{
	struct sigevent event = { .sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGABRT };
	timer_t watchdog;

	timer_create(CLOCK_MONOTONIC, &event, &watchdog);
	timer_settime(watchdog, 0, &(struct itimerspec){ .it_value.tv_nsec = 1000000 }, NULL);
	pause();
}

static void ignore(int number)
{
}

/* A signal's frame is far larger than this function's, so the kernel runs out of stack first. */
CRASH descend(void)
{
	volatile char frame[256];

	if (!zero && !raise(SIGUSR1))
		descend();
	frame[0] = 0;
}

CRASH no_room_for_signal(void)
{
	signal(SIGUSR1, ignore);
	descend();
}

/* The kernel gives what is sent to the process to the main thread. */
static void pass_on(int number)
{
	signal(number, SIG_DFL);
	kill(getpid(), number);
	pause();
}

static void *fail(void *way)
{
	assert(!way);
	*(volatile int *)way = 1;
	return NULL;
}

/* Under a debugger the main thread may be stopped, and the kernel would then choose another. */
static void leave_to_main_thread(int number)
{
	sigset_t set;

	sigemptyset(&set);
	sigaddset(&set, number);
	pthread_sigmask(SIG_BLOCK, &set, NULL);
}

static void *stay_in_handler(void *unused)
{
	leave_to_main_thread(SIGSEGV);
	raise(SIGUSR1);
	return unused;
}

static void park(int number)
{
	zero = 1;
	pause();
}

/* Another thread is in the handler of a harmless signal all the while. */
static void beside_a_handler(void *(*run)(void *), void *argument)
{
	pthread_t thread;

	signal(SIGUSR1, park);
	pthread_create(&thread, NULL, stay_in_handler, NULL);
	while (!zero)
		usleep(100);
	pthread_create(&thread, NULL, run, argument);
	pthread_join(thread, NULL);
}

CRASH fault_passed_on(void)
{
	signal(SIGSEGV, pass_on);
	beside_a_handler(fail, NULL);
}

CRASH assertion_passed_on(void)
{
	signal(SIGABRT, pass_on);
	beside_a_handler(fail, buffer);
}

static void *kill_process(void *unused)
{
	leave_to_main_thread(SIGSEGV);
	pass_on(SIGSEGV);
	return unused;
}

CRASH nothing_passed_on(void)
{
	beside_a_handler(kill_process, NULL);
}

__attribute__((optimize("stack-clash-protection"))) CRASH probed_frame(void)
{
	volatile char large[32 << 20];

	large[zero] = 1;
}

int main(int argc, char **argv)
{
#define RUN(name) (argc > 1 && !strcmp(argv[1], #name) ? name() : (void)0)
	setrlimit(RLIMIT_STACK, &(struct rlimit){ 256 * 1024, 256 * 1024 });
	RUN(privileged);
	RUN(alignment_check);
	RUN(beyond_shared_memory);
	RUN(failed_memory);
	RUN(late_tag_check);
	RUN(control_protection);
	RUN(timer);
	RUN(no_room_for_signal);
	RUN(fault_passed_on);
	RUN(assertion_passed_on);
	RUN(nothing_passed_on);
	RUN(probed_frame);
	return 1;
}
