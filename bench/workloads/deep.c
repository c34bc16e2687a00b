/* Stack overflow through a cycle of two functions: about 130,000 frames in a stack of 8 MiB. */
static int odd(int n);

__attribute__((noinline)) static int even(int n)
{
	volatile char room[48];

	room[0] = (char)n;
	return odd(n + 1) + room[0];
}

__attribute__((noinline)) static int odd(int n)
{
	volatile char room[48];

	room[0] = (char)n;
	return even(n + 1) ^ room[0];
}

int main(int argc, char **argv)
{
	(void)argv;
	return even(argc);
}
