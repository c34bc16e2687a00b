#include <glib.h>

int main(int argc, char **argv)
{
	g_message("an earlier %s", "message");
	if (g_str_equal(argv[1], "critical")) {
		g_log_set_always_fatal(G_LOG_LEVEL_CRITICAL);
		g_critical("lost %d rows", argc + 5);
	}
	g_error("lost %d rows", argc + 5);
}
