#include "runtimes/linux/last_words.h"

#include "base/text.h"

#include <fnmatch.h>

#define PANIC_PREFIX "Kernel panic - not syncing: "

enum {
	LONGEST_PREAMBLE = 24 /* in lines before an oops's header */
};

static const char *text_at(const struct cw_kernel *kernel, size_t index)
{
	return kernel->log.items[index].text;
}

/* As "Oops: 0002 [#1] SMP". */
static bool is_oops_header(const char *line)
{
	return strstr(line, " [#") && fnmatch("*: [0-9a-f]* \\[#[0-9]*]*", line, 0) == 0;
}

static struct cw_log_span find_oops(const struct cw_kernel *kernel, size_t end)
{
	while (end && !is_oops_header(text_at(kernel, end - 1)))
		end--;

	size_t start = end ? end - 1 : 0;
	while (start && end - start < LONGEST_PREAMBLE &&
	       !is_oops_header(text_at(kernel, start - 1)) &&
	       !cw_starts_with(text_at(kernel, start - 1), "---[ end trace"))
		start--;
	return (struct cw_log_span){ kernel, start, end };
}

struct cw_last_words cw_read_last_words(const struct cw_kernel *kernel)
{
	struct cw_last_words words = { .oops.kernel = kernel };
	size_t end = 0;

	/* A second panic is only a consequence. */
	while (end < kernel->log.count && !cw_starts_with(text_at(kernel, end), PANIC_PREFIX))
		end++;
	if (end < kernel->log.count)
		words.panic = text_at(kernel, end) + strlen(PANIC_PREFIX);
	words.has_killed_vital_task =
		words.panic && cw_starts_with(words.panic, "Attempted to kill");
	if (!words.panic || words.has_killed_vital_task || strstr(words.panic, "Fatal exception"))
		words.oops = find_oops(kernel, end);
	return words;
}

/* A process's fault is logged in the same words as the kernel's own. */
static bool is_about_process(const char *line)
{
	return (cw_starts_with(line, "traps: ") && strstr(line, " ip:")) ||
	       strstr(line, "]: unhandled exception: ");
}

const char *cw_find_line(struct cw_log_span span, const char *text)
{
	for (size_t i = span.end; i-- > span.start;)
		if (strstr(text_at(span.kernel, i), text) &&
		    !is_about_process(text_at(span.kernel, i)))
			return text_at(span.kernel, i);
	return NULL;
}

/* "INFO: task NAME:PID blocked for more than 120 seconds." */
struct cw_hung_task cw_hung_task(const struct cw_kernel *kernel)
{
	const char *panic = cw_read_last_words(kernel).panic;
	struct cw_log_span log = { kernel, 0, kernel->log.count };
	const char *line = panic && cw_starts_with(panic, "hung_task")
				   ? cw_find_line(log, " for more than ")
				   : NULL;
	const char *colon = line ? strrchr(line, ':') : NULL;

	if (!colon || !cw_starts_with(line, "INFO: task "))
		return (struct cw_hung_task){ 0 };
	return (struct cw_hung_task){ (uint32_t)strtoul(colon + 1, NULL, 10), line };
}
