/* The C half of main.go. */
#include <pthread.h>
#include <stddef.h>

void goMiddle(int fault);
void goLast(void);
void c_outer(int fault);
void c_inner(int fault);
void c_start_thread(void);

static int *volatile nowhere;
static volatile int calls;

void c_outer(int fault)
{
	goMiddle(fault);
	calls++;
}

void c_inner(int fault)
{
	if (fault)
		*nowhere = 1;
	goLast();
	calls++;
}

static void *c_thread(void *argument)
{
	c_outer(0);
	calls++;
	return argument;
}

void c_start_thread(void)
{
	pthread_t thread;

	pthread_create(&thread, NULL, c_thread, NULL);
	pthread_join(thread, NULL);
}
