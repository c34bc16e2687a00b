/* The program behind the stored files of each release. Its argument says how it ends. */
#include <assert.h>
#include <pthread.h>
#include <string.h>
#include <unistd.h>

struct order {
	long id, quantity, total;
};

static pthread_barrier_t started;

__attribute__((noipa)) static void wait_for_orders(void)
{
	for (;;)
		pause();
}

static void *serve(void *unused)
{
	pthread_barrier_wait(&started);
	wait_for_orders();
	return unused;
}

__attribute__((noipa)) static void set_total(struct order *order, long total)
{
	order->total = total; /* null */
}

__attribute__((noipa)) static void check_order(const struct order *order)
{
	assert(order->quantity > 0);
}

__attribute__((noipa)) static void place_order(const char *way)
{
	struct order order = { .id = 7 };

	if (strcmp(way, "null") == 0)
		set_total(NULL, 42);
	if (strcmp(way, "assert") == 0)
		check_order(&order);
	wait_for_orders();
}

int main(int argc, char **argv)
{
	pthread_t server;

	pthread_barrier_init(&started, NULL, 2);
	pthread_create(&server, NULL, serve, NULL);
	pthread_barrier_wait(&started);
	usleep(100000);
	place_order(argv[argc - 1]);
	return 0;
}
