/* A fiber faults, and the handler aborts on an alternate stack. Heap lies between the stacks. */
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <ucontext.h>

enum {
	STACK_SIZE = 64 << 10,
	MARGIN = 16 << 10,
};

struct heap {
	char signal_stack[STACK_SIZE];
	char margin[MARGIN];
	char data[STACK_SIZE];
	char fiber_stack[STACK_SIZE];
};

static int *volatile nowhere;

static void give_up(int number)
{
	(void)number;
	abort();
}

static void fail(void)
{
	*nowhere = 1;
}

int main(void)
{
	static struct heap *heap;
	struct sigaction action = { .sa_handler = give_up, .sa_flags = SA_ONSTACK };
	ucontext_t fiber;

	heap = calloc(1, sizeof(*heap));
	if (!heap)
		return 1;
	memset(heap->data, 'h', sizeof(heap->data));
	sigaltstack(&(stack_t){ .ss_sp = heap->signal_stack, .ss_size = STACK_SIZE }, NULL);
	sigaction(SIGSEGV, &action, NULL);
	getcontext(&fiber);
	fiber.uc_stack = (stack_t){ .ss_sp = heap->fiber_stack, .ss_size = STACK_SIZE };
	makecontext(&fiber, fail, 0);
	return setcontext(&fiber);
}
