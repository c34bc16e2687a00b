/* A graph of waits drawn from a seed: each thread holds one lock, then waits. See expect.h. */
#define _GNU_SOURCE
#include "expect.h"

#include <stdlib.h>

enum lock_type {
	NORMAL,
	ADAPTIVE,
	RECURSIVE,
	ERRORCHECK,
	ROBUST,
	RWLOCK,
	STREAM,
	LOCK_TYPES
};
enum action {
	LOCK,
	TIMED_LOCK,
	JOIN,
	SLEEP,
	IDLE
};
enum {
	MAX_THREADS = 24
};

static struct node {
	pthread_t thread;
	int tid, is_joined, reads;
	enum lock_type type;
	enum action action;
	struct node *target;
	pthread_mutex_t mutex;
	pthread_rwlock_t rwlock;
	pthread_cond_t condition;
	FILE *stream;
} * nodes;
static pthread_barrier_t barrier;

static void acquire(struct node *node, int reads, const struct timespec *deadline)
{
	if (node->type == STREAM)
		flockfile(node->stream);
	else if (node->type != RWLOCK && deadline)
		pthread_mutex_timedlock(&node->mutex, deadline);
	else if (node->type != RWLOCK)
		pthread_mutex_lock(&node->mutex);
	else if (deadline)
		(reads ? pthread_rwlock_timedrdlock : pthread_rwlock_timedwrlock)(&node->rwlock,
										  deadline);
	else
		(reads ? pthread_rwlock_rdlock : pthread_rwlock_wrlock)(&node->rwlock);
}

static void wait_for_lock(const struct node *node)
{
	struct node *target = node->target;
	struct timespec deadline = in_an_hour();
	int is_timed = node->action == TIMED_LOCK && target->type != STREAM;

	if (target->type == STREAM)
		expect("stdio-lock", NULL, target->tid, 0);
	else if (target->type == RWLOCK)
		expect("rwlock", &target->rwlock, target->tid, is_timed);
	else
		expect("mutex", &target->mutex, target->tid, is_timed);
	acquire(target, node->reads, is_timed ? &deadline : NULL);
}

static void *act(void *argument)
{
	struct node *node = argument;
	pthread_mutex_t own = PTHREAD_MUTEX_INITIALIZER;

	node->tid = own_tid();
	acquire(node, 0, NULL);
	pthread_barrier_wait(&barrier);
	if (node->action == JOIN) {
		expect("join", NULL, node->target->tid, 0);
		pthread_join(node->target->thread, NULL);
	} else if (node->action == IDLE) {
		pthread_mutex_lock(&own);
		expect("condition-variable", &node->condition, 0, 0);
		pthread_cond_wait(&node->condition, &own);
	} else if (node->action == SLEEP) {
		rest();
	} else {
		wait_for_lock(node);
	}
	abort();
}

static void make_lock(struct node *node)
{
	static const int types[LOCK_TYPES] = { [ADAPTIVE] = PTHREAD_MUTEX_ADAPTIVE_NP,
					       [RECURSIVE] = PTHREAD_MUTEX_RECURSIVE,
					       [ERRORCHECK] = PTHREAD_MUTEX_ERRORCHECK };
	pthread_mutexattr_t attributes;

	node->type = rand() % LOCK_TYPES;
	pthread_mutexattr_init(&attributes);
	pthread_mutexattr_settype(&attributes, types[node->type]);
	pthread_mutexattr_setrobust(&attributes, node->type == ROBUST);
	pthread_mutex_init(&node->mutex, &attributes);
	node->stream = fopen("/dev/null", "w");
}

/* glibc refuses a second join of a thread, two that join each other, and most second lockings. */
static void choose_action(struct node *node, int count)
{
	static const enum action actions[] = {
		LOCK, LOCK, LOCK, LOCK, TIMED_LOCK, JOIN, SLEEP, IDLE
	};

	node->target = &nodes[rand() % count];
	node->action = actions[rand() % 8];
	node->reads = rand() % 2;
	if (node->action == JOIN && (node->target <= node || node->target->is_joined++))
		node->action = LOCK;
	if (node->target == node && node->type > ADAPTIVE)
		node->action = SLEEP;
}

int main(int argc, char **argv)
{
	srand(argc > 1 ? atoi(argv[1]) : 1);

	int count = 2 + rand() % (MAX_THREADS - 1);
	nodes = calloc(count, sizeof(*nodes));
	announce(count);
	pthread_barrier_init(&barrier, NULL, count);
	for (int i = 0; i < count; i++) {
		make_lock(&nodes[i]);
		choose_action(&nodes[i], count);
	}
	for (int i = 1; i < count; i++)
		nodes[i].thread = spawn(act, &nodes[i]);
	act(nodes);
}
