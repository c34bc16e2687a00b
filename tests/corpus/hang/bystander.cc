// Two lambdas deadlock, and the main thread will later take both their mutexes. See expect.h.
#include "expect.h"

#include <atomic>
#include <mutex>
#include <thread>

std::mutex accounts, audit;
static std::atomic<int> tids[2];

static inline __attribute__((always_inline)) void take(int own, std::mutex &first,
						       std::mutex &second)
{
	std::lock_guard<std::mutex> outer(first);
	tids[own] = own_tid();
	while (!tids[!own])
		usleep(1000);
	expect("mutex", &second, tids[!own], 0);
	std::lock_guard<std::mutex> inner(second);
}

int main()
{
	announce(3);
	std::thread pay([] { take(0, accounts, audit); });
	std::thread refund([] { take(1, audit, accounts); });
	expect("sleep", nullptr, 0, 1);
	for (;;) {
		sleep(3600);
		std::scoped_lock both(accounts, audit);
	}
}
