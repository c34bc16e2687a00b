/* Variables of every sort, in frames of every sort. No value is a constant unless it says so. */
#include <stdbool.h>
#include <stdint.h>

#define FRAME __attribute__((noinline))
#define KEEP(variable) __asm__ volatile("" : : "r"(&(variable)) : "memory")

enum color {
	RED,
	GREEN = 5,
	BLUE = -3
};

enum mode {
	READABLE = 1,
	WRITABLE = 2,
	SHARED = 8
};

struct point {
	int x, y;
};

struct record {
	short id;
	unsigned ready : 1;
	int delta : 5;
	unsigned wide : 17;
	const char *label;
	struct point at;
	union {
		uint32_t whole;
	};
	double weight;
};

volatile int one = 1, sink;
int *volatile nowhere;

FRAME void consume(long value)
{
	sink = (int)value;
}

static inline __attribute__((always_inline)) int poke(int *slot, int amount)
{
	int doubled = amount * 2;

	*(volatile int *)slot = doubled;
	return doubled + amount;
}

FRAME double innermost(int count, double ratio, float scale, const char *name)
{
	int result = poke(nowhere, count + 1);

	sink = result + name[0] + count;
	return ratio * sink + scale;
}

/* Both arguments are dead by the second call, and only its caller knows the first. */
FRAME int forgetful(long ticket, int lost)
{
	consume(ticket + lost);
	return (int)innermost(20 + one, 2.5 * one, 0.1F * (float)one, "inner") + 1;
}

FRAME int jumper(long ticket)
{
	return forgetful(ticket + 1, sink);
}

FRAME int split(struct point corner, unsigned char byte)
{
	struct point moved = { corner.x + one, corner.y - one };
	int result = jumper(4241);

	consume(moved.x);
	consume(moved.y);
	return result + byte;
}

FRAME int everything(int length, enum color color)
{
	static int calls = 41;
	const int constant = -77;
	int8_t tiny = (int8_t)-one;
	uint64_t huge = UINT64_MAX - (uint64_t)one;
	int64_t lowest = INT64_MIN + one;
	bool flag = one;
	char letter = (char)('a' + one), buffer[12] = "tab\t\"q\"\377";
	enum mode mode = READABLE | SHARED;
	enum color unnamed = (enum color)(98 + one);
	long double precise = -1.25L * one;
	const char *null = 0, *wild = (const char *)16;
	void (*callback)(long) = consume;
	int grid[2][3] = { { 1, 2, 3 }, { 4, 5, 6 } }, many[1000] = { 9 }, sized[length];
	struct record record = { -2, 1, -9, 70000, "label", { 1, 2 }, { 33 }, 1e100 };

	calls += one;
	for (int i = 0; i < length; i++)
		sized[i] = i * 11;
	// clang-format off
	KEEP(calls); KEEP(tiny); KEEP(huge); KEEP(lowest); KEEP(flag); KEEP(letter); KEEP(buffer);
	KEEP(mode); KEEP(unnamed); KEEP(precise); KEEP(null); KEEP(wild); KEEP(callback); KEEP(grid);
	KEEP(many); KEEP(sized); KEEP(record);
	// clang-format on
	{
		int out_of_scope = one;
		KEEP(out_of_scope);
	}
	int result = split((struct point){ 10 * one, -20 * one }, (unsigned char)(199 + one));
	KEEP(record);
	return result + length + color + constant;
}

int main(void)
{
	return everything(2 + one, one ? BLUE : RED) + 1;
}
