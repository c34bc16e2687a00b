/* usage: prog STACK DAMAGE. Damages the stack of that kind beneath `victim`, and faults. */
#include <pthread.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <ucontext.h>

enum {
	STACK_SIZE = 1 << 16,
	PAGE = 4096,
};

static volatile int sink, *volatile nowhere;
static const char *stack_kind, *damage;

static void fault(void)
{
	*nowhere = 1; // NOLINT(clang-analyzer-core.NullDereference)
}

static void returning_victim(void)
{
	volatile uintptr_t buffer[4], *end = (uintptr_t *)__builtin_frame_address(0) + 2;

	for (volatile uintptr_t *at = buffer; at < end; at++)
		*at = 0;
	fault();
	sink++;
}

static void exiting_victim(void)
{
	volatile uintptr_t buffer[4], *end = (uintptr_t *)__builtin_frame_address(0) + 2;

	for (volatile uintptr_t *at = *damage == 'w' ? end - 1 : buffer; at < end; at++)
		*at = 0;
	fault();
	exit(1);
}

static void endless_victim(void)
{
	static volatile size_t at;
	volatile char buffer[16], *volatile start = buffer;

	for (;; at++)
		start[at] = 0;
}

/* The frame pointer that its caller gets back is that of the frame after. */
static void fp_victim(void)
{
	void **volatile *frame = __builtin_frame_address(0);

	frame[0] = *frame[0];
	fault();
	sink++;
}

static void middle(void)
{
	if (strcmp(damage, "returning") == 0)
		returning_victim();
	else if (strcmp(damage, "endless") == 0)
		endless_victim();
	else if (strcmp(damage, "fp") == 0)
		fp_victim();
	else if (strcmp(damage, "none") == 0)
		fault();
	else
		exiting_victim();
	sink++;
}

static void outer(void)
{
	middle();
	sink++;
}

static void *entry(void *argument)
{
	void *volatile *frame = __builtin_frame_address(0);

	if (strcmp(stack_kind, "null-based-fiber") == 0)
		frame[1] = NULL;
	outer();
	sink++;
	return argument;
}

static void run_fiber(void)
{
	static ucontext_t fiber, back;
	char *stack = mmap(NULL, STACK_SIZE + PAGE, PROT_READ | PROT_WRITE,
			   MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	mprotect(stack + STACK_SIZE, PAGE, PROT_NONE);
	getcontext(&fiber);
	fiber.uc_stack = (stack_t){ .ss_sp = stack, .ss_size = STACK_SIZE };
	makecontext(&fiber, (void (*)(void))entry, 0);
	swapcontext(&back, &fiber);
}

int main(int argc, char **argv)
{
	pthread_t thread;

	stack_kind = argv[argc - 2];
	damage = argv[argc - 1];
	if (strstr(stack_kind, "fiber"))
		run_fiber();
	else if (strcmp(stack_kind, "thread") == 0 && !pthread_create(&thread, NULL, entry, NULL))
		pthread_join(thread, NULL);
	else
		entry(NULL);
	return sink;
}
