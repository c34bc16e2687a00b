#include "fuzz.h"

#include "fmt/html/report.h"
#include "fmt/markdown.h"
#include "fmt/report/json.h"
#include "fmt/report/text.h"
#include "loaders/saved/report_json.h"

#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

void fuzz_fail(const char *file, int line, const char *condition)
{
	fprintf(stderr, "%s:%d: expected %s\n", file, line, condition);
	abort();
}

struct fuzz_file fuzz_file_open(struct cw_bytes bytes)
{
	struct fuzz_file file = { .fd = memfd_create("input", MFD_CLOEXEC) };

	EXPECT(file.fd >= 0 && pwrite(file.fd, bytes.data, bytes.size, 0) == (ssize_t)bytes.size);
	snprintf(file.path, sizeof(file.path), "/proc/self/fd/%d", file.fd);
	return file;
}

void fuzz_file_close(struct fuzz_file *file)
{
	close(file->fd);
}

struct cw_search_options fuzz_search(const char *exe)
{
	/* A directory that is always there, and holds no ELF file. */
	return (struct cw_search_options){ .exe = exe,
					   .sysroot = "/proc/self/fdinfo",
					   .offline = true };
}

void fuzz_touch(const char *text)
{
	volatile size_t length = text ? strlen(text) : 0;

	(void)length;
}

/* Coverage of this loop would only slow the fuzzer down. */
#ifdef __clang__
__attribute__((no_sanitize("coverage")))
#endif
void fuzz_check_printable(const char *text, size_t size)
{
	for (size_t i = 0; i < size; i++)
		EXPECT((uint8_t)text[i] >= ' ' || text[i] == '\n' || text[i] == '\t');
}

static bool write_json(FILE *out, const struct cw_report *report, struct cw_text_style style)
{
	(void)style;
	return cw_write_json(out, report);
}

static void check_json(struct cw_bytes text, const struct cw_report *report)
{
	struct cw_report *copy;

	EXPECT(cw_report_from_json_text(text, &copy, NULL));
	EXPECT(copy->threads.count == report->threads.count);
	cw_report_destroy(copy);
}

void fuzz_check_report(const struct cw_report *report)
{
	static bool (*const writers[])(FILE *, const struct cw_report *,
				       struct cw_text_style) = { cw_write_text, write_json,
								 cw_write_markdown, cw_write_html };

	for (size_t i = 0; i < CW_COUNT(writers); i++) {
		char *text;
		size_t size;
		FILE *out = open_memstream(&text, &size);

		EXPECT(out && writers[i](out, report, (struct cw_text_style){ 0 }) &&
		       fclose(out) == 0);
		fuzz_check_printable(text, size);
		if (writers[i] == write_json)
			check_json((struct cw_bytes){ (uint8_t *)text, size }, report);
		free(text);
	}
}
