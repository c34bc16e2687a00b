/*
 * usage: low_addresses CRASH
 * Faults just above address 0, through a null pointer or through a small integer.
 */
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

#define CRASH __attribute__((noinline, used)) void

struct account {
	char header[0x28];
	char name[0x18];
	pthread_mutex_t lock;
	int history[8];
};

static struct account *volatile nobody;
static int *volatile no_numbers;
static volatile intptr_t id = 0x1092, failed = -1, five = 5;
static volatile size_t sink;

CRASH member_to_strlen(void)
{
	sink = strlen(nobody->name);
}

CRASH member_to_printf(void)
{
	sink = (size_t)printf("%d %s.", 1, nobody->name);
}

CRASH member_to_lock(void)
{
	sink = (size_t)pthread_mutex_lock(&nobody->lock);
}

CRASH clear(char *text)
{
	*text = 0;
}

CRASH member_to_function(void)
{
	clear(nobody->name);
	sink++;
}

CRASH clear_tail(char *text)
{
	clear(text + 8);
	sink++;
}

CRASH member_of_member(void)
{
	clear_tail(nobody->name);
	sink++;
}

CRASH element(void)
{
	no_numbers[five] = 1;
}

CRASH integer(void)
{
	sink = *(volatile char *)id;
}

CRASH integer_with_offset(void)
{
	((volatile struct account *)id)->name[0] = 1;
}

CRASH integer_to_strlen(void)
{
	sink = strlen((char *)id);
}

CRASH tiny_integer_to_strlen(void)
{
	sink = strlen((char *)five);
}

CRASH member_of_integer_to_strlen(void)
{
	sink = strlen(((struct account *)id)->name);
}

CRASH member_of_error_value(void)
{
	((volatile struct account *)failed)->name[0] = 1;
}

int main(int argc, char **argv)
{
#define RUN(name) (argc > 1 && !strcmp(argv[1], #name) ? name() : (void)0)
	RUN(member_to_strlen);
	RUN(member_to_printf);
	RUN(member_to_lock);
	RUN(member_to_function);
	RUN(member_of_member);
	RUN(element);
	RUN(integer);
	RUN(integer_with_offset);
	RUN(integer_to_strlen);
	RUN(tiny_integer_to_strlen);
	RUN(member_of_integer_to_strlen);
	RUN(member_of_error_value);
	return 1;
}
