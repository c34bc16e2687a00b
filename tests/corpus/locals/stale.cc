// Variables that are set through a pointer to a larger object, of which they are parts.
struct Triple {
	long first, second, third;
};

static Triple make()
{
	return { 1, 2, 3 };
}

int main()
{
	auto [first, second, third] = make();

	*static_cast<volatile int *>(nullptr) = 0;
	second = 9;
	return first + second + third;
}
