#include "service/hook/watchdog.h"

#include "base/text_scan.h"
#include "dump/process_layout.h"

#include <string.h>

enum {
	INIT_PID = 1
};

/* The number that a variable has among NUL-terminated strings; 0 if it has none. */
static uint64_t number_in(struct cw_bytes environment, const char *prefix)
{
	for (size_t at = 0; at < environment.size;) {
		const char *variable = (const char *)environment.data + at;
		struct cw_bytes value = cw_bytes_of(variable);
		uint64_t number;

		at += value.size + 1;
		if (cw_take_prefix(&value, prefix) && cw_take_number(&value, 10, &number))
			return number;
	}
	return 0;
}

/* systemd tells a service of its watchdog through the environment that it starts it with. */
void cw_explain_watchdog(struct cw_report *report, struct cw_dump *dump)
{
	CW_SCOPED_ARENA(arena);
	uint32_t sender = dump->signal.sender_pid;

	if (report->crash.kind != CW_CRASH_EXTERNAL_SIGNAL || !dump->signal.has_sender || !sender)
		return;

	struct cw_range range = cw_environment_range(dump);
	size_t size = (size_t)CW_MIN(range.end - range.start, CW_MAX_STARTUP_SIZE);
	uint8_t *strings = CW_NEW(&arena, uint8_t, size + 1);
	if (!strings)
		return;

	struct cw_bytes environment = { strings, cw_dump_read(dump, range.start, strings, size) };
	uint64_t limit = number_in(environment, "WATCHDOG_USEC=");
	if (limit && sender == (number_in(environment, "MANAGERPID=") ?: INIT_PID))
		report->crash.summary =
			cw_arena_printf(&report->arena,
					"killed by systemd, as its watchdog does when "
					"WatchdogSec=%gs passes with no keep-alive",
					(double)limit / 1e6);
}
