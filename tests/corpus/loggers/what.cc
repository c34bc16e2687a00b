// Exceptions whose what() is more than an accessor.
#include <sstream>
#include <stdexcept>
#include <string>

struct Cached : std::exception {
	int rows = 7;
	mutable std::string text;
	const char *what() const noexcept override
	{
		if (text.empty())
			text = "lost " + std::to_string(rows) + " rows";
		return text.c_str();
	}
};

struct Built : Cached {
	const char *what() const noexcept override
	{
		std::ostringstream stream;
		stream << "lost " << rows << " rows";
		text = stream.str();
		return text.c_str();
	}
};

struct Chosen : Cached {
	const char *what() const noexcept override
	{
		if (rows == 1)
			return "lost one row";
		if (rows == 7)
			return "lost 7 rows";
		return "lost rows";
	}
};

int main(int, char **argv)
{
	std::string way = argv[1];

	if (way == "cached")
		throw Cached();
	if (way == "built")
		throw Built();
	throw Chosen();
}
