/* Users cannot write to the store, so they ask a service of root's to delete their crashes. */
#pragma once

#include "base/error.h"

#define CW_FORGET_SOCKET "/run/corewalk-forget.socket"

/* Deletes the crash or bucket, through that service if need be. `store` is NULL for the default. */
bool cw_forget(const char *store, const char *id, struct cw_error *error);
/* Answers one request on a connected socket. The kernel says who asks. */
bool cw_serve_forget(const char *store, int connection, struct cw_error *error);
