#include "loaders/io/lost_dump.h"

#include <elf.h>
#include <fnmatch.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

/* As the kernel, gcore, systemd, crash reporters and corewalk name dumps. */
static const char *const dump_names[] = {
	"core",          "vmcore",     "coredump", "core[-._]*[0-9]", "*.core",
	"*.core.*[0-9]", "*.coredump", "*.dmp",    "*.mdmp",          NULL,
};
/* A core_pattern may end with the program's name, so these also fit a source file or a log. */
static const char *const possible_names[] = { "core[-._]*", "*[-._]core[-._]*[0-9]*", NULL };
static const char *const other_extensions[] = {
	"*.[chdosS]", "*.cc",   "*.[ch]pp", "*.rs",    "*.go",   "*.py",  "*.py[ci]", "*.[jt]s",
	"*.rb",       "*.css",  "*.txt",    "*.log",   "*.out",  "*.err", "*.md",     "*.json",
	"*.xml",      "*.html", "*.lock",   "*.stamp", "*.so.*", NULL,
};
static const char *const compressed_names[] = { "*.gz", "*.xz", "*.zst", "*.lz4", "*.bz2", NULL };

static bool matches(const char *const *patterns, const char *name)
{
	for (; *patterns; patterns++)
		if (fnmatch(*patterns, name, FNM_CASEFOLD) == 0)
			return true;
	return false;
}

/* A full disk or a power cut leaves nothing, or zeros. */
static bool is_blank(struct cw_bytes head)
{
	for (size_t i = 0; i < head.size; i++)
		if (head.data[i])
			return false;
	return true;
}

bool cw_should_be_dump(const char *path, struct cw_bytes head)
{
	char name[NAME_MAX + 1];

	if (head.size && head.size < SELFMAG && memcmp(head.data, ELFMAG, head.size) == 0)
		return true;
	snprintf(name, sizeof(name), "%s", path ? basename(path) : "");
	if (matches(compressed_names, name))
		*strrchr(name, '.') = '\0';
	if (matches(other_extensions, name) || (head.size > 1 && memcmp(head.data, "#!", 2) == 0))
		return false;
	return matches(dump_names, name) || (is_blank(head) && matches(possible_names, name));
}
