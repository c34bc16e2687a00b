#include "cli/output/wildcard.h"

#include "cli/output/replaceable.h"
#include "cli/output/triage_report.h"

#include <ctype.h>
#include <string.h>

static const char *extension(const char *path)
{
	const char *dot = strrchr(basename(path), '.');

	return dot ? dot : "";
}

/* The start that two paths share, short of any number: day09 and day10 are of one series. */
static size_t shared_length(const char *left, const char *right)
{
	size_t length = 0;

	while (left[length] && left[length] == right[length])
		length++;
	while (length && isdigit((unsigned char)left[length - 1]))
		length--;
	return length;
}

/* In the C locale or in one that ignores case; the shell's is not known. */
static bool sorts_before(const char *left, const char *right)
{
	return strcmp(left, right) < 0 || strcasecmp(left, right) < 0;
}

/* Whether the files from `first` on have a start of their own, as after `-o all.json shard-*`. */
static bool are_own_series(const char *path, char *const *first)
{
	size_t length = strlen(*first);
	size_t count = 1;

	for (; first[count] && sorts_before(first[count - 1], first[count]); count++)
		length = CW_MIN(length, shared_length(*first, first[count]));
	if (count > 1)
		return shared_length(path, *first) < length;

	/* One file alone shows a series only by its number. */
	const char *number = strpbrk(basename(*first), "0123456789");
	return number && shared_length(path, *first) < (size_t)(number - *first);
}

enum cw_wildcard cw_find_wildcard(const struct cw_invocation *invocation, size_t flag)
{
	const char *path = cw_own_flag(invocation, flag);
	char *const *next = invocation->operands;

	while (*next && *next != invocation->own[flag].next_word)
		next++;
	if (!path || !*next || !sorts_before(path, *next) ||
	    strcmp(extension(path), extension(*next)) != 0 || are_own_series(path, next) ||
	    !cw_is_triage_report(path) || !cw_is_triage_report(*next))
		return CW_WILDCARD_NONE;

	size_t length = shared_length(path, *next);
	bool has_stem = length && path[length - 1] != '/';
	bool are_numbered =
		isdigit((unsigned char)path[length]) && isdigit((unsigned char)(*next)[length]);
	return has_stem || are_numbered ? CW_WILDCARD_LIKELY : CW_WILDCARD_POSSIBLE;
}

static int compare_paths(const void *left, const void *right)
{
	return strcmp(*(const char *const *)left, *(const char *const *)right);
}

static bool lists_dump(const struct cw_bucket *bucket, const char *path)
{
	return bucket->dumps.count && bsearch(&path, bucket->dumps.items, bucket->dumps.count,
					      sizeof(path), compare_paths);
}

bool cw_supersedes(struct cw_triage *triage, const char *path)
{
	CW_SCOPED_TRIAGE(earlier);

	if (!cw_load_baseline(path, &(struct cw_trace_options){ 0 }, &earlier))
		return false;
	cw_triage_sort(triage);
	CW_EACH (old, earlier.buckets) {
		const struct cw_bucket *bucket = cw_triage_find(triage, (*old)->id);
		if (!bucket || bucket->count < (*old)->count)
			return false;
		CW_EACH (dump, (*old)->dumps)
			if (!lists_dump(bucket, *dump))
				return false;
	}
	return true;
}
