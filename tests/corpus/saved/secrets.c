/*
 * Spreads the secrets in the file "secrets" over its heap, stacks and registers, and crashes in the
 * way that its first argument names. Reading them keeps them out of the program itself.
 */
#include <assert.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

struct secrets {
	char heap[16], stack[16], other_stack[16], global[16];
	uintptr_t in_register;
};

static struct secrets *secrets;
static volatile char global[16];
static int *volatile nowhere;
static pthread_barrier_t ready;

static void plant(volatile char *place, const char *secret)
{
	for (size_t i = 0; i < 16; i++)
		place[i] = secret[i];
}

static void *bystander(void *argument)
{
	volatile char local[16];

	plant(local, secrets->other_stack);
	pthread_barrier_wait(&ready);
	pause();
	return argument;
}

static __attribute__((noinline)) void fail(const char *way, uintptr_t held)
{
	if (strcmp(way, "wild") == 0)
		nowhere = (int *)(held & (UINTPTR_MAX >> 18));
	if (strcmp(way, "text") == 0)
		nowhere = (int *)held;
	assert(strcmp(way, "assert") != 0);
	*nowhere = 1;
	/* It is needed afterwards, so it is in a register at the fault. */
	__asm__ volatile("" : : "r"(held) : "memory");
}

static __attribute__((noinline)) void handle_request(const char *way)
{
	volatile char local[16];

	plant(local, secrets->stack);
	fail(way, secrets->in_register);
	plant(global, (const char *)local);
}

int main(int argc, char **argv)
{
	int fd = open("secrets", O_RDONLY);
	pthread_t thread;

	secrets = malloc(sizeof(*secrets));
	if (argc < 2 || !secrets || read(fd, secrets, sizeof(*secrets)) <= 0)
		return 1;
	if (mmap(NULL, 1, PROT_READ, MAP_PRIVATE, open("private-diary", O_RDONLY), 0) == MAP_FAILED)
		return 1;
	plant(global, secrets->global);
	pthread_barrier_init(&ready, NULL, 2);
	pthread_create(&thread, NULL, bystander, NULL);
	pthread_barrier_wait(&ready);
	handle_request(argv[1]);
	return 0;
}
