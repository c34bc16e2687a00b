// Crashes through a pointer whose type clang names by the path of this file.
template <class F> struct box {
	F function;
	int count;
};

template <class F> static int count_of(F, box<F> *boxed = nullptr)
{
	return boxed->count;
}

int main()
{
	return count_of([] {});
}
