// One of each of the standard library's containers, sound and damaged.
#include <array>
#include <cstring>
#include <deque>
#include <forward_list>
#include <list>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <tuple>
#include <unordered_map>
#include <unordered_set>
#include <variant>
#include <vector>

struct User {
	int id;
	std::string name;
};

struct Root {
	int root = 1;
};
struct Left : virtual Root {
	int left = 2;
};
struct Right : virtual Root {
	int right = 3;
};
struct Diamond : Left, Right {
	int own = 4;
};

namespace shop
{
int stock = 7;

struct Till {
	static int opened;
	int total = 250;
	char grade : 7;
	std::vector<int> coins{ 1, 2 };

	int ring(std::unique_ptr<User> nobody)
	{
		return nobody->id + coins.at(0); // THE BUG
	}
};

int Till::opened = 9;
} // namespace shop

int stock = 8;

template <typename T> static void overwrite_word(T *object, int index, const void *value)
{
	std::memcpy(reinterpret_cast<char *>(object) + index * sizeof(value), &value,
		    sizeof(value));
}

static int fill()
{
	std::string brief = "tea", lengthy = "a string that is too long to lie in its object";
	std::wstring wide = L"wide";
	std::string_view view = std::string_view(lengthy).substr(2, 6);
	std::vector<int> numbers{ 1, 7, 9 }, none, many(1000, 5);
	std::vector<char> buffer{ 'h', 'i' };
	std::vector<bool> bits{ true, false, true };
	std::vector<std::string> words{ "a", "b" };
	std::vector<User> users{ { 1, "ann" }, { 2, "bob" } };
	std::array<short, 3> fixed{ 4, 5, 6 };
	std::deque<int> queue{ 2, 3 }, long_queue;
	std::list<long double> chain{ 1.5, 2.5 };
	std::list<std::list<int>> chains{ { 1 }, { 2, 3 } };
	std::forward_list<int> forward{ 8, 9 };
	std::set<int> sorted{ 5, 3, 9, 1, 7 };
	std::multiset<int> twice{ 2, 2 };
	std::map<std::string, int> prices{ { "tea", 3 }, { "cake", 5 } };
	std::map<int, std::vector<int>> nested{ { -1, { 1, 2 } } };
	std::unordered_map<int, std::string> hashed{ { 1, "one" }, { 2, "two" } };
	std::unordered_set<int> hashed_set{ 4 };
	std::optional<int> some = 30, nothing;
	std::variant<int, std::string> either = std::string("text"), first = 6;
	std::pair<int, char> pair{ 1, 'x' };
	std::tuple<int, std::string, double> tuple{ 1, "two", 3.5 };
	auto unique = std::make_unique<User>(User{ 3, "cy" });
	auto shared = std::make_shared<int>(42);
	std::shared_ptr<int> empty;
	Diamond diamond;
	Right *right = &diamond;
	shop::Till till;

	queue.push_front(1);
	for (int i = 0; i < 3000; i++)
		long_queue.push_front(i);
	many[999] = 6;
	till.grade = '1';

	// In both libraries a node's two links precede its element, and a vector begins with its
	// ends.
	std::list<long> cyclic{ 1, 2, 3 };
	std::vector<int> reversed{ 1, 2 };
	overwrite_word(&*++cyclic.begin(), -2, &cyclic.front() - 2);
	overwrite_word(&*++cyclic.begin(), -1, &cyclic.front() - 2);
	overwrite_word(&reversed, 1, reversed.data() - 1);
	return till.ring(nullptr) + right->right;
}

int main()
{
	return fill();
}
