/* The program that scripts/run crashes: a table whose last row was never allocated. */
#include <stdlib.h>

struct row {
	long key, created, updated, value;
};

struct table {
	struct row *rows[4];
	int count;
};

__attribute__((noipa)) static void store_row(struct row *row, long value)
{
	row->value = value; /* crashes here */
}

static inline void flush_rows(struct table *table, long value)
{
	for (int i = 0; i < table->count; i++)
		store_row(table->rows[i], value + i);
}

__attribute__((noipa)) static int store_table(struct table *table, long value)
{
	flush_rows(table, value);
	return table->count;
}

int main(void)
{
	static struct row rows[3];
	struct table table = { { &rows[0], &rows[1], &rows[2] }, .count = 4 };

	return store_table(&table, 42) == 4 ? EXIT_SUCCESS : EXIT_FAILURE;
}
