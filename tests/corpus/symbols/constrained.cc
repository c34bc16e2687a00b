/* Templates whose constraints are part of their symbols. */
#include "probe.h"

#include <type_traits>

namespace shop
{

template <typename T>
concept Small = sizeof(T) <= 8;

template <Small T> __attribute__((always_inline)) inline void weigh(T)
{
	PROBE(constrained_probe); /* at weigh */
}

template <typename T, std::enable_if_t<std::is_integral_v<T>, int> = 0>
__attribute__((noinline)) void add(T item)
{
	weigh(item); /* at add */
}

} // namespace shop

int main(int argc, char **)
{
	shop::add(argc);
}
