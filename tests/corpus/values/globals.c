/* Globals, thread-local variables and locals for --print. With -DLIBRARY, its library. */
#include <errno.h>
#include <pthread.h>
#include <stdlib.h>

struct hidden;

#ifdef LIBRARY
struct hidden {
	int secret;
} the_hidden = { 99 };

__thread int library_local = 1;
int copied = 1;

struct hidden *open_hidden(void)
{
	library_local = 12;
	return &the_hidden;
}
#else
struct hidden *open_hidden(void);
extern int copied;

struct line {
	int count;
	const char *item;
};

struct order {
	struct line lines[3];
	struct order *next;
};

enum color {
	RED,
	GREEN
};

const char *query;
int shadowed = 1, grid[2][3] = { { 1, 2, 3 }, { 4, 5, 6 } };
enum color color = GREEN;
__thread long own_local __attribute__((aligned(64))) = 1;
static struct order last = { { { 1, "tea" }, { 2, "cake" } }, NULL };

static int inner(struct order *order, void *opaque, struct hidden *hidden)
{
	int shadowed = 3;

	errno = ERANGE;
	return order->next->next->lines[0].count + shadowed + !opaque + !hidden;
}

static void *outer(void *argument)
{
	struct order order = { .next = &last };
	int shadowed = 2, index = 1;

	own_local = 11;
	copied = 13;
	return (char *)argument + inner(&order, &last, open_hidden()) + shadowed + index;
}

int main(int argc, char **argv)
{
	pthread_t thread;

	query = argc > 1 ? argv[1] : getenv("QUERY");
	pthread_create(&thread, NULL, outer, NULL);
	return pthread_join(thread, NULL);
}
#endif
