// More distinct bugs, in C++. The usage is that of main.c.
#include <algorithm>
#include <functional>
#include <map>
#include <memory>
#include <stdexcept>
#include <string>
#include <thread>
#include <vector>

static volatile long sink;
static long variant;

template <typename T> static T *opaque(T *pointer)
{
	static T *volatile copy;
	copy = pointer;
	return copy;
}

namespace shop
{
struct Item {
	long price;
	std::string name;
};

template <typename T, int Scale> struct Ledger {
	const T *last = opaque<T>(nullptr);
	long total() const
	{
		return last->price * Scale;
	}
};

class Cart
{
      public:
	long line(size_t index) const
	{
		return prices.at(index);
	}
	long discount(const std::string &code) const
	{
		return codes.at(code);
	}
	void checkout(long amount) const
	{
		if (amount >= 0)
			throw std::runtime_error("cannot pay " + std::to_string(amount));
	}

      private:
	std::vector<long> prices{ 1, 2 };
	std::map<std::string, long> codes;
};

namespace
{
struct Label {
	std::string text;
	explicit Label(const Item &item) : text(item.name)
	{
	}
};
} // namespace
} // namespace shop

static void template_member()
{
	sink = shop::Ledger<shop::Item, 3>().total();
}

static void vector_at()
{
	sink = shop::Cart().line(5 + variant);
}

static void map_at()
{
	sink = shop::Cart().discount(std::to_string(variant));
}

static void own_throw()
{
	shop::Cart().checkout(variant);
}

static void string_copy()
{
	shop::Label label(*opaque<shop::Item>(nullptr));
	sink = *opaque(label.text.c_str());
}

static void sort_lambda()
{
	std::vector<shop::Item *> items(3 + 9 * variant, opaque<shop::Item>(nullptr));
	std::sort(items.begin(), items.end(),
		  [](const shop::Item *a, const shop::Item *b) { return a->price < b->price; });
	sink = (long)items[0];
}

static void empty_function()
{
	std::function<long()> callback;
	sink = (*opaque(&callback))();
}

static void double_delete()
{
	long *price = opaque(new long);
	std::unique_ptr<long> first(opaque(price)), second(price);
}

#define BUG(name)           \
	{                   \
#name, name \
	}
static const std::map<std::string, void (*)()> bugs = {
	BUG(template_member), BUG(vector_at),   BUG(map_at),         BUG(own_throw),
	BUG(string_copy),     BUG(sort_lambda), BUG(empty_function), BUG(double_delete),
};

int main(int argc, char **argv)
{
	if (argc != 3) {
		for (const auto &bug : bugs)
			puts(bug.first.c_str());
		return 0;
	}
	variant = atol(argv[2]);
	if (variant % 2 == 0)
		bugs.at(argv[1])();
	else
		std::thread(bugs.at(argv[1])).join();
	return 0;
}
