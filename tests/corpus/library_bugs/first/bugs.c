/* packages: glib-2.0 sqlite3 zlib cmocka */
#include "../driver.h"

#include <glib.h>
#include <setjmp.h>
#include <sqlite3.h>
#include <stdarg.h>
#include <zlib.h>

#include <cmocka.h>

static char *stale(int variant)
{
	return (char *)(16 + 8 * (size_t)variant);
}

static int count_visits(GHashTable *visits, const char *page)
{
	return GPOINTER_TO_INT(g_hash_table_lookup(visits, page)) + 1;
}

static int glib_stale_page(int variant)
{
	return count_visits(g_hash_table_new(g_str_hash, g_str_equal), stale(variant)) * 2;
}

static int is_banned(GHashTable *banned, const char *user)
{
	return g_hash_table_lookup(banned, user) != NULL;
}

static int glib_stale_user(int variant)
{
	return is_banned(g_hash_table_new(g_str_hash, g_str_equal), stale(variant)) * 2;
}

static int glib_error_theme(int variant)
{
	if (variant >= 0)
		g_error("no theme %d", variant);
	return 0;
}

static int glib_error_font(int variant)
{
	if (variant >= 0)
		g_error("no font %d", variant);
	return 0;
}

static int glib_assert_width(int variant)
{
	g_assert_cmpint(variant, >, 100);
	return 0;
}

static int glib_assert_height(int variant)
{
	g_assert_cmpint(variant, >, 200);
	return 0;
}

static gboolean on_redraw(gpointer widget)
{
	return *(int *)widget > 3;
}

static gboolean on_autosave(gpointer document)
{
	return ((int *)document)[4] == 7;
}

static int run_once(GSourceFunc callback, int variant)
{
	g_idle_add(callback, stale(variant));
	return g_main_context_iteration(NULL, TRUE) + 1;
}

static int glib_redraw(int variant)
{
	return run_once(on_redraw, variant) * 2;
}

static int glib_autosave(int variant)
{
	return run_once(on_autosave, variant) * 3;
}

static sqlite3_stmt *prepare(void)
{
	sqlite3 *database;
	sqlite3_stmt *statement;

	sqlite3_open(":memory:", &database);
	sqlite3_prepare_v2(database, "select ?", -1, &statement, NULL);
	return statement;
}

static int sqlite_stale_step(int variant)
{
	return sqlite3_step((sqlite3_stmt *)stale(variant)) == SQLITE_ROW;
}

static int sqlite_stale_cursor(int variant)
{
	return sqlite3_step((sqlite3_stmt *)stale(variant)) != SQLITE_DONE;
}

static int sqlite_stale_text(int variant)
{
	sqlite3_stmt *statement = prepare();

	sqlite3_bind_text(statement, 1, stale(variant), 100, SQLITE_TRANSIENT);
	return sqlite3_step(statement);
}

static int zlib_stale_log(int variant)
{
	unsigned char packed[64];
	uLongf size = sizeof(packed);

	return compress(packed, &size, (Bytef *)stale(variant), 1000) + packed[0];
}

static int zlib_stale_image(int variant)
{
	unsigned char packed[256];
	uLongf size = sizeof(packed);

	return compress(packed, &size, (Bytef *)stale(variant), 5000) + packed[1];
}

/* The program's own reporting, three deep, with names that give nothing away. */
__attribute__((noinline)) static void leave(void)
{
	fflush(NULL);
	abort();
}

__attribute__((noinline)) static void announce(const char *text)
{
	fprintf(stderr, "%s\n", text);
	leave();
}

__attribute__((noinline)) static void give_up(const char *what, int number)
{
	char text[64];

	snprintf(text, sizeof(text), "%s: %d", what, number);
	announce(text);
}

static int own_bad_port(int variant)
{
	if (variant < 1024)
		give_up("port", variant);
	return variant;
}

static int own_bad_quota(int variant)
{
	if (variant < 4096)
		give_up("quota", variant);
	return variant;
}

static int sum(const int *numbers)
{
	return numbers[0] + numbers[1];
}

static void test_list_totals(void **state)
{
	if (sum(*state) != 3)
		puts("wrong list");
}

static void test_tree_totals(void **state)
{
	if (sum(*state) != 4)
		puts("wrong tree");
}

static int run_group(CMUnitTestFunction test, int variant)
{
	const struct CMUnitTest tests[] = { { "test", test, NULL, NULL, stale(variant) } };

	setenv("CMOCKA_TEST_ABORT", "1", 1);
	return cmocka_run_group_tests(tests, NULL, NULL) + 1;
}

static int cmocka_list(int variant)
{
	return run_group(test_list_totals, variant) * 2;
}

static int cmocka_tree(int variant)
{
	return run_group(test_tree_totals, variant) * 3;
}

BUGS(BUG(glib_stale_page), BUG(glib_stale_user), BUG(glib_error_theme), BUG(glib_error_font),
     BUG(glib_assert_width), BUG(glib_assert_height), BUG(glib_redraw), BUG(glib_autosave),
     BUG(sqlite_stale_step), BUG(sqlite_stale_cursor), BUG(sqlite_stale_text), BUG(zlib_stale_log),
     BUG(zlib_stale_image), BUG(own_bad_port), BUG(own_bad_quota), BUG(cmocka_list),
     BUG(cmocka_tree))
