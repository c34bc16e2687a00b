/*
 * A shell turns `-o day*.json` into `-o day1.json day2.json`, which makes an input the output. The
 * words that are left show whether that has happened.
 */
#pragma once

#include "cli/command.h"
#include "report/triage.h"

enum cw_wildcard {
	CW_WILDCARD_NONE,
	CW_WILDCARD_POSSIBLE, /* the names share no more than an extension, as with `*.json` */
	CW_WILDCARD_LIKELY,
};

/* For the last value of one of the command's own flags, where that is a JSON triage report. */
enum cw_wildcard cw_find_wildcard(const struct cw_invocation *invocation, size_t flag);
/* Whether the triage, which this sorts, has every crash of the report at `path`. */
bool cw_supersedes(struct cw_triage *triage, const char *path);
