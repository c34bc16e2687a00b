/*
 * usage: waiting_handlers EVENT WAIT END THREAD
 * A signal's handler never returns, in the "main" or an "other" thread. The second thread then
 * ends the process.
 */
#define _GNU_SOURCE
#include <assert.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define EVENT __attribute__((noinline, used)) void

static const char *event, *way_to_wait, *end;
static volatile int caught, zero;
static int *volatile nowhere;
static sigjmp_buf recovery;

static int is(const char *word, const char *wanted)
{
	return !strcmp(word, wanted);
}

static void handle(int number, void (*handler)(int), int flags)
{
	sigaction(number, &(struct sigaction){ .sa_handler = handler, .sa_flags = flags }, NULL);
}

static void stay(int number)
{
	static pthread_mutex_t held = PTHREAD_MUTEX_INITIALIZER;
	int spins = is(way_to_wait, "spin");

	caught = number;
	while (is(way_to_wait, "deadlock"))
		pthread_mutex_lock(&held);
	while (is(way_to_wait, "work"))
		zero = rand() < 0;
	while (spins && !zero)
		continue;
	for (;;)
		sleep(1);
}

EVENT null_write(void)
{
	*nowhere = 1;
}

EVENT divide(void)
{
	zero = caught / zero;
}

EVENT assertion(void)
{
	assert(nowhere);
}

/* As a collector's barrier or safepoint does. */
EVENT protected_page(void)
{
	nowhere = mmap(NULL, 4096, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	*nowhere = 1;
}

/* As a virtual machine's null check does. */
EVENT generated_code(void)
{
	void *code = mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC,
			  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	((void (*)(void *))memcpy(code, "\x8b\x07\xc3", 3))(NULL); /* mov eax, [rdi]; ret */
}

static void recover(int number)
{
	siglongjmp(recovery, number);
}

/* The siginfo of a fault that was survived lies where the next signal's frame goes. */
EVENT harmless_signal(void)
{
	static char stack[1 << 16];

	sigaltstack(&(stack_t){ .ss_sp = stack, .ss_size = sizeof(stack) }, NULL);
	handle(SIGSEGV, recover, SA_SIGINFO | SA_ONSTACK);
	if (!sigsetjmp(recovery, 1))
		null_write();
	handle(SIGUSR1, stay, SA_ONSTACK);
	raise(SIGUSR1);
}

static void skip_load(int number, siginfo_t *info, void *context)
{
	caught = number;
	((ucontext_t *)context)->uc_mcontext.gregs[REG_RIP] += 2;
}

/* As a runtime does that turns null accesses into exceptions. */
EVENT mended_faults(void)
{
	sigaction(SIGSEGV, &(struct sigaction){ .sa_sigaction = skip_load, .sa_flags = SA_SIGINFO },
		  NULL);
	for (;;)
		__asm__ volatile("mov (%%rdi), %%eax" : : "D"(NULL) : "eax");
}

EVENT survived_faults(void)
{
	handle(SIGSEGV, recover, SA_SIGINFO);
	caught = sigsetjmp(recovery, 1) || caught;
	null_write();
}

static void *meet_event(void *unused)
{
#define RUN(name) (is(event, #name) ? name() : (void)0)
	handle(SIGSEGV, stay, SA_SIGINFO);
	handle(SIGFPE, stay, 0);
	handle(SIGABRT, stay, 0);
	RUN(null_write);
	RUN(divide);
	RUN(assertion);
	RUN(protected_page);
	RUN(generated_code);
	RUN(harmless_signal);
	RUN(mended_faults);
	RUN(survived_faults);
	return unused;
}

static void *end_process(void *unused)
{
	pid_t process = getpid();

	while (!caught)
		usleep(1000);
	usleep(50000);
	signal(SIGABRT, SIG_DFL);
	if (is(end, "raise")) {
		signal(caught, SIG_DFL);
		raise(caught);
	}
	if (is(end, "abort"))
		abort();
	assert(!is(end, "assert"));
	if (!fork())
		_exit(kill(process, SIGABRT));
	pause();
	return unused;
}

int main(int argc, char **argv)
{
	pthread_t thread;

	if (argc != 5)
		return 2;
	event = argv[1];
	way_to_wait = argv[2];
	end = argv[3];

	int in_main = is(argv[4], "main");
	pthread_create(&thread, NULL, in_main ? end_process : meet_event, NULL);
	return (in_main ? meet_event : end_process)(NULL) != NULL;
}
