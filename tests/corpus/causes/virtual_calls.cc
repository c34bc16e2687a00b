// usage: virtual_calls CRASH. Calls through null while an abstract base is being constructed.
#include <cstring>

static volatile int sink;
void (*const volatile no_function)() = nullptr;

struct Base {
	explicit Base(const char *crash)
	{
		if (!std::strcmp(crash, "call"))
			call(this);
		if (!std::strcmp(crash, "tail_call"))
			tail_call(this);
		no_function();
		sink++;
	}
	virtual ~Base() = default;
	virtual void stop()
	{
	}
	virtual void run() = 0;

	__attribute__((noipa)) static void call(Base *base)
	{
		base->run();
		sink++;
	}
	__attribute__((noipa)) static void tail_call(Base *base)
	{
		base->run();
	}
};

struct Derived : Base {
	using Base::Base;
	void run() override
	{
	}
};

int main(int, char **argv)
{
	Derived derived(argv[1]);
}
