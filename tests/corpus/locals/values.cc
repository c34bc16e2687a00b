// The sorts of variable that only C++ has, and some rare ones.
#include <string>

namespace shop
{
enum class State : char {
	Closed,
	Open
};

struct Fixture {
	int id = 7;
	virtual ~Fixture()
	{
	}
};

struct Till : Fixture {
	static int count;
	std::string name = "front";
	State state = State::Open;

	void ring(const std::string &item, int &price)
	{
		Till copy = *this;
		__int128 wide = -((__int128)1 << 100);
		std::string essay(5000, 'x');
		_Complex double turn = { 1.5, -2 };

		*(volatile int *)nullptr = price;
	}
};
} // namespace shop

int main()
{
	int price = 250;

	shop::Till().ring("tea", price);
}
