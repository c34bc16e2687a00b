// Crashes in a destructor that an exception runs, in a handler that no jump leads to.
#include <cstdlib>
#include <stdexcept>

static volatile int sink;

struct Guard {
	__attribute__((noinline)) ~Guard()
	{
		if (sink)
			std::abort();
	}
};

__attribute__((noinline)) void fail()
{
	sink = 1;
	throw std::runtime_error("failed");
}

static void (*volatile hook)() = fail;

__attribute__((noinline)) void guarded()
{
	Guard guard;
	volatile char bytes[100];

	bytes[0] = 0;
	hook();
}

static void (*volatile work)() = guarded;

int main()
{
	try {
		work();
	} catch (const std::exception &) {
		return 1;
	}
}
