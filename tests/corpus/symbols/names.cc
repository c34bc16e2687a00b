// Inlined C++ functions of each kind of linkage; gcc gives the local ones no mangled name.
#include "probe.h"

volatile int sink;

namespace shop
{
namespace
{
struct Hidden {
	INLINED void touch(int value)
	{
		PROBE(names_probe); /* at touch */
		sink = value;
	}
};
} // namespace

static INLINED void local_helper(int value)
{
	Hidden().touch(value); /* at local_helper */
}

template <typename T> struct Cart {
	INLINED void add(T value) const
	{
		auto visit = [](T item) __attribute__((always_inline))
		{
			local_helper(item); /* at lambda */
		};
		visit(value); /* at add */
	}
};

__attribute__((abi_tag("v2"))) KEPT int checkout(const Cart<int> &cart, int value)
{
	cart.add(value); /* at checkout */
	return sink;
}
} // namespace shop

int main()
{
	return shop::checkout(shop::Cart<int>(), sink);
}
