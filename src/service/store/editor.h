/* Changes to crashes that are stored already. All need the rights of the store's owner. */
#pragma once

#include "service/incident.h"

/* Whether the caller has those. */
bool cw_store_is_writable(const char *path);
/* Deletes the crash or the bucket with this id, among those that the user `asker` may see. */
bool cw_store_forget(const char *path, uid_t asker, const char *id, struct cw_error *error);
/* Deletes the crashes from before `time`, and the buckets that have had none since. */
bool cw_store_expire(const char *path, uint64_t time, struct cw_error *error);
/* Gives a kept crash the finding's report and bucket. Of the label, only the id is read. */
bool cw_store_refile(const char *path, const struct cw_finding *finding, struct cw_error *error);
