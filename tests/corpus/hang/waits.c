/* Hangs, and healthy states that look like them. The argument names one; see expect.h. */
#define _GNU_SOURCE
#include "expect.h"

#include <link.h>
#include <poll.h>
#include <sched.h>
#include <semaphore.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <sys/wait.h>

pthread_mutex_t accounts = PTHREAD_MUTEX_INITIALIZER, audit = PTHREAD_MUTEX_INITIALIZER;
pthread_rwlock_t catalog = PTHREAD_RWLOCK_INITIALIZER;
pthread_cond_t work = PTHREAD_COND_INITIALIZER;
pthread_once_t once = PTHREAD_ONCE_INIT;

static pthread_barrier_t barrier;
static volatile int first_tid, second_tid;
static int is_timed;

static void meet(volatile int *tid)
{
	*tid = own_tid();
	pthread_barrier_wait(&barrier);
}

static inline __attribute__((always_inline)) void take(pthread_mutex_t *mutex, int holder)
{
	expect("mutex", mutex, holder, 0);
	pthread_mutex_lock(mutex);
}

static void *transfer(void *unused)
{
	pthread_setname_np(pthread_self(), "pay");
	pthread_mutex_lock(&accounts);
	meet(&first_tid);
	take(&audit, second_tid);
	return unused;
}

static void *report(void *unused)
{
	struct timespec deadline = in_an_hour();

	pthread_setname_np(pthread_self(), "refund");
	pthread_mutex_lock(&audit);
	meet(&second_tid);
	expect("mutex", &accounts, first_tid, is_timed);
	if (is_timed)
		pthread_mutex_timedlock(&accounts, &deadline);
	else
		pthread_mutex_lock(&accounts);
	return unused;
}

static void *queue_up(void *unused)
{
	take(&accounts, first_tid);
	return unused;
}

static void await_threads(void)
{
	while (!first_tid || !second_tid)
		usleep(1000);
}

static void pair(void)
{
	announce(5);

	pthread_t thread = spawn(transfer, NULL);
	spawn(report, NULL);
	await_threads();
	spawn(queue_up, NULL);
	spawn(queue_up, NULL);
	expect("join", NULL, first_tid, 0);
	pthread_join(thread, NULL);
}

static void timed(void)
{
	is_timed = 1;
	pair();
}

static void abort_now(int signal)
{
	abort();
}

/* The main thread is in the cycle, and its handler ends the process. */
static void handled(void)
{
	signal(SIGTERM, abort_now);
	announce(2);
	spawn(report, NULL);
	transfer(NULL);
}

static void pair_with(int (*set)(pthread_mutexattr_t *, int), int value)
{
	pthread_mutexattr_t attributes;

	pthread_mutexattr_init(&attributes);
	set(&attributes, value);
	pthread_mutex_init(&accounts, &attributes);
	pthread_mutex_init(&audit, &attributes);
	announce(2);
	spawn(report, NULL);
	transfer(NULL);
}

static void recursive(void)
{
	pair_with(pthread_mutexattr_settype, PTHREAD_MUTEX_RECURSIVE);
}

static void errorcheck(void)
{
	pair_with(pthread_mutexattr_settype, PTHREAD_MUTEX_ERRORCHECK);
}

static void robust(void)
{
	pair_with(pthread_mutexattr_setrobust, PTHREAD_MUTEX_ROBUST);
}

static void inheriting(void)
{
	pair_with(pthread_mutexattr_setprotocol, PTHREAD_PRIO_INHERIT);
}

static void shared(void)
{
	pair_with(pthread_mutexattr_setpshared, PTHREAD_PROCESS_SHARED);
}

static void itself(void)
{
	announce(1);
	pthread_mutex_lock(&accounts);
	take(&accounts, own_tid());
}

/* The main thread holds `accounts`, which this waits for once it holds something else. */
static void want_accounts(void)
{
	meet(&second_tid);
	take(&accounts, first_tid);
}

static pthread_t start_rival(void *(*rival)(void *))
{
	announce(2);
	pthread_mutex_lock(&accounts);

	pthread_t thread = spawn(rival, NULL);
	meet(&first_tid);
	return thread;
}

static void *hold_nothing(void *unused)
{
	want_accounts();
	return unused;
}

static void join(void)
{
	pthread_t thread = start_rival(hold_nothing);

	expect("join", NULL, second_tid, 0);
	pthread_join(thread, NULL);
}

static void slow_holder(void)
{
	start_rival(hold_nothing);
	rest();
}

static void *write_catalog(void *unused)
{
	pthread_rwlock_wrlock(&catalog);
	want_accounts();
	return unused;
}

static void reader(void)
{
	start_rival(write_catalog);
	expect("rwlock", &catalog, second_tid, 0);
	pthread_rwlock_rdlock(&catalog);
}

static void writer(void)
{
	start_rival(write_catalog);
	expect("rwlock", &catalog, second_tid, 0);
	pthread_rwlock_wrlock(&catalog);
}

static void *read_catalog(void *unused)
{
	pthread_rwlock_rdlock(&catalog);
	meet(&second_tid);
	rest();
	return unused;
}

static void behind_reader(void)
{
	start_rival(read_catalog);
	expect("rwlock", &catalog, 0, 0);
	pthread_rwlock_wrlock(&catalog);
}

static void *hold_stream(void *unused)
{
	flockfile(stderr);
	want_accounts();
	return unused;
}

static void stream(void)
{
	start_rival(hold_stream);
	expect("stdio-lock", NULL, second_tid, 0);
	fputs("never", stderr);
}

static int visit_module(struct dl_phdr_info *info, size_t size, void *unused)
{
	want_accounts();
	return 1;
}

static void *list_modules(void *unused)
{
	dl_iterate_phdr(visit_module, NULL);
	return unused;
}

static void loader(void)
{
	start_rival(list_modules);
#ifdef STATIC
	expect("mutex", NULL, second_tid, 0);
#else
	expect("loader-lock", NULL, second_tid, 0);
#endif
	list_modules(NULL);
}

static void *initialize(void *unused)
{
	pthread_once(&once, want_accounts);
	return unused;
}

static void initializer(void)
{
	start_rival(initialize);
	expect("once", &once, second_tid, 0);
	initialize(NULL);
}

static void *idle(void *unused)
{
	rest();
	return unused;
}

static void allocate(int signal)
{
	void *volatile block = malloc(5000);

	free(block);
}

static void handler_allocates(void)
{
	const struct itimerval often = { { 0, 200 }, { 0, 200 } };
	sigset_t alarm;

	announce(2);
	sigemptyset(&alarm);
	sigaddset(&alarm, SIGALRM);
	pthread_sigmask(SIG_BLOCK, &alarm, NULL);
	spawn(idle, NULL);
	pthread_sigmask(SIG_UNBLOCK, &alarm, NULL);
	signal(SIGALRM, allocate);
	expect("allocator-lock", NULL, own_tid(), 0);
	setitimer(ITIMER_REAL, &often, NULL);
	for (;;)
		allocate(0);
}

static void *lock_and_leave(void *unused)
{
	pthread_mutex_lock(&accounts);
	first_tid = own_tid();
	return unused;
}

static void exited(void)
{
	announce(2);
	pthread_join(spawn(lock_and_leave, NULL), NULL);
	spawn(queue_up, NULL);
	rest();
}

static void make_inheriting(pthread_mutex_t *mutex)
{
	pthread_mutexattr_t attributes;

	pthread_mutexattr_init(&attributes);
	pthread_mutexattr_setprotocol(&attributes, PTHREAD_PRIO_INHERIT);
	pthread_mutex_init(mutex, &attributes);
}

static void inheriting_itself(void)
{
	make_inheriting(&accounts);
	itself();
}

/* The waiter also holds such a mutex, which it did not ask for again. */
static void inheriting_exited(void)
{
	make_inheriting(&accounts);
	make_inheriting(&audit);
	announce(1);
	pthread_join(spawn(lock_and_leave, NULL), NULL);
	pthread_mutex_lock(&audit);
	take(&accounts, first_tid);
}

static void *lock_and_stay(void *mutex)
{
	pthread_mutex_lock(mutex);
	meet(&first_tid);
	for (;;)
		pause();
}

static void go_on_in_child(void)
{
	if (fork()) {
		wait(NULL);
		_exit(0);
	}
}

static void forked(void)
{
	spawn(lock_and_stay, &accounts);
	meet(&second_tid);
	go_on_in_child();
	announce(1);
	take(&accounts, first_tid);
}

/* The child's main thread holds the mutex under its parent's tid, and could release it. */
static void forked_holder(void)
{
	lock_and_leave(NULL);
	go_on_in_child();
	announce(2);
	spawn(queue_up, NULL);
	rest();
}

static void other_process(void)
{
	pthread_mutex_t *mutex = mmap(NULL, sizeof(*mutex), PROT_READ | PROT_WRITE,
				      MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	pthread_mutexattr_t attributes;
	int parent = own_tid();

	pthread_mutexattr_init(&attributes);
	pthread_mutexattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
	pthread_mutex_init(mutex, &attributes);
	pthread_mutex_lock(mutex);
	go_on_in_child();
	announce(1);
	take(mutex, parent);
}

/* Not glibc's lock, though the words after it read as a mutex that this thread holds. */
static void lookalike(void)
{
	enum {
		WAIT_PRIVATE = 128
	};
	static int words[10];

	words[0] = 2;
	words[2] = own_tid();
	words[3] = 1;
	announce(1);
	expect("futex", words, 0, 0);
	syscall(SYS_futex, words, WAIT_PRIVATE, 2, NULL);
}

static void *await_work(void *unused)
{
	pthread_mutex_lock(&accounts);
	expect("condition-variable", &work, 0, 0);
	pthread_cond_wait(&work, &accounts);
	return unused;
}

static void *await_post(void *unused)
{
	sem_t semaphore;

	sem_init(&semaphore, 0, 0);
	expect("semaphore", &semaphore, 0, 0);
	sem_wait(&semaphore);
	return unused;
}

static void *await_input(void *unused)
{
	char byte;

	expect("input", NULL, 0, 0);
	return read(0, &byte, 1) ? unused : NULL;
}

static void *await_event(void *unused)
{
	expect("poll", NULL, 0, 0);
	poll(&(struct pollfd){ 0, POLLIN }, 1, 3600 * 1000);
	return unused;
}

static void pool(void)
{
	if (!fork())
		for (;;)
			pause();
	announce(6);
	spawn(await_work, NULL);
	spawn(await_post, NULL);
	spawn(await_input, NULL);
	spawn(await_event, NULL);
	spawn(idle, NULL);
	expect("child", NULL, 0, 0);
	wait(NULL);
}

/* In its second round, a barrier of two is awaited as a contended lock would be. */
static void *await_others(void *unused)
{
	meet(&second_tid);
	expect("barrier", &barrier, 0, 0);
	pthread_barrier_wait(&barrier);
	return unused;
}

static void *fill_pipe(void *unused)
{
	static char block[4096];
	int ends[2];

	if (pipe(ends))
		_exit(1);
	expect("output", NULL, 0, 0);
	while (write(ends[1], block, sizeof(block)) > 0)
		;
	return unused;
}

static void *lock_record(void *unused)
{
	struct flock whole = { .l_type = F_WRLCK };

	fcntl(open("record", O_RDWR | O_CREAT, 0600), F_OFD_SETLKW, &whole);
	expect("file-lock", NULL, 0, 0);
	fcntl(open("record", O_RDWR), F_OFD_SETLKW, &whole);
	return unused;
}

static void blocked(void)
{
	announce(4);
	spawn(await_others, NULL);
	meet(&first_tid);
	spawn(fill_pipe, NULL);
	spawn(lock_record, NULL);
	flock(open(".", O_RDONLY), LOCK_EX);
	expect("file-lock", NULL, 0, 0);
	flock(open(".", O_RDONLY), LOCK_EX);
}

/* Locking one takes a real-time priority. */
static void protecting(void)
{
	pthread_mutexattr_t attributes;

	pthread_mutexattr_init(&attributes);
	pthread_mutexattr_setprotocol(&attributes, PTHREAD_PRIO_PROTECT);
	pthread_mutex_init(&accounts, &attributes);
	sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){ 1 });
	itself();
}

static void *open_gate(void *unused)
{
	expect("sleep", NULL, 0, 1);
	sleep(3600);
	pthread_mutex_unlock(&accounts);
	return unused;
}

/* A mutex serves as a semaphore, so its waiter is also the last thread to have locked it. */
static void gate(void)
{
	announce(2);
	pthread_mutex_lock(&accounts);
	spawn(open_gate, NULL);
	take(&accounts, 0);
}

static __attribute__((noinline)) void post(pthread_mutex_t *mutex)
{
	pthread_mutex_unlock(mutex);
}

static void *keep_posting(void *mutex)
{
	expect("sleep", NULL, 0, 1);
	while (!sleep(3600))
		post(mutex);
	return NULL;
}

static void heap_gate(void)
{
	pthread_mutex_t *mutex = calloc(1, sizeof(*mutex));

	announce(2);
	pthread_mutex_lock(mutex);
	spawn(keep_posting, mutex);
	take(mutex, 0);
}

static void gate_of_exited(void)
{
	announce(2);
	pthread_join(spawn(lock_and_leave, NULL), NULL);
	spawn(open_gate, NULL);
	take(&accounts, 0);
}

static __attribute__((noinline)) void lock_accounts(void)
{
	pthread_mutex_lock(&accounts);
}

static void *use_later(void *unused)
{
	expect("sleep", NULL, 0, 1);
	sleep(3600);
	if (second_tid)
		lock_accounts();
	first_tid++;
	if (second_tid)
		pthread_mutex_unlock(&accounts);
	return unused;
}

/* The other thread will unlock the mutex too, but only once it has locked it. */
static void itself_with_user(void)
{
	announce(2);
	pthread_mutex_lock(&accounts);
	spawn(use_later, NULL);
	take(&accounts, own_tid());
}

static void *spin(void *unused)
{
	pthread_setname_np(pthread_self(), "spinner");
	while (!is_timed)
		__asm__ volatile("" ::: "memory");
	return unused;
}

static void *tick(void *unused)
{
	pthread_setname_np(pthread_self(), "ticker");
	while (!is_timed)
		usleep(2000);
	return unused;
}

static void restless(void)
{
	spawn(spin, NULL);
	spawn(tick, NULL);
	itself();
}

static void *await_signal(void *unused)
{
	for (;;)
		pause();
	return unused;
}

/* An emulator ends the wait of the thread that takes the signal. */
static void add_bystander(void)
{
	sigset_t signals;

	spawn(await_signal, NULL);
	sigfillset(&signals);
	pthread_sigmask(SIG_BLOCK, &signals, NULL);
}

int main(int argc, char **argv)
{
#define CASE(name)          \
	{                   \
#name, name \
	}
	static const struct {
		const char *name;
		void (*run)(void);
	} cases[] = { CASE(pair),
		      CASE(timed),
		      CASE(handled),
		      CASE(recursive),
		      CASE(errorcheck),
		      CASE(robust),
		      CASE(inheriting),
		      CASE(shared),
		      CASE(itself),
		      CASE(join),
		      CASE(slow_holder),
		      CASE(reader),
		      CASE(writer),
		      CASE(behind_reader),
		      CASE(stream),
		      CASE(loader),
		      CASE(initializer),
		      CASE(handler_allocates),
		      CASE(exited),
		      CASE(forked),
		      CASE(forked_holder),
		      CASE(other_process),
		      CASE(lookalike),
		      CASE(pool),
		      CASE(restless),
		      CASE(inheriting_itself),
		      CASE(inheriting_exited),
		      CASE(blocked),
		      CASE(protecting),
		      CASE(gate),
		      CASE(heap_gate),
		      CASE(gate_of_exited),
		      CASE(itself_with_user) };

	pthread_barrier_init(&barrier, NULL, 2);
	if (argc > 2)
		add_bystander();
	for (size_t i = 0; argc > 1 && i < sizeof(cases) / sizeof(cases[0]); i++)
		if (!strcmp(argv[1], cases[i].name))
			cases[i].run();
	return 1;
}
