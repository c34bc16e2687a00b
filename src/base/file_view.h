/*
 * The bytes of a file that another process may rewrite or shorten at any time.
 *
 * A mapped file that shrinks raises SIGBUS, and only a program can choose to handle that. Unless it
 * has, a view is private memory, and each part is copied into it when it is first asked for.
 */
#pragma once

#include "base/error.h"
#include "base/util.h"

#include <pthread.h>
#include <time.h>

/* One version of a file. */
struct cw_file_stamp {
	uint64_t size, inode;
	struct timespec modified, status_changed;
	uint32_t head_checksum; /* of the first page, where a build id lies */
};

/* False with errno set. */
bool cw_file_stamp_take(int fd, struct cw_file_stamp *ret);
/* Whether the file may have been written to since. Renaming or deleting it writes nothing. */
bool cw_file_stamp_is_stale(const struct cw_file_stamp *stamp, int fd);
/* The same for a file to which appending does no harm. */
bool cw_file_stamp_is_overwritten(const struct cw_file_stamp *stamp, int fd);

struct cw_file_view;

/* The views that one result rests on. A zeroed watch is empty, and it must outlive its views. */
struct cw_file_watch {
	pthread_mutex_t lock;
	struct cw_file_view *open_views;
	struct cw_error change; /* the first that was seen */
};

/* False if a file changed under one of the views, open or closed, which voids the result. */
bool cw_file_watch_check(struct cw_file_watch *watch, struct cw_error *error);

struct cw_viewed_file {
	int fd;
	const char *name; /* for messages; it is copied */
	struct cw_file_stamp stamp;
	uint64_t start;              /* the view reaches from here to the file's end */
	struct cw_file_watch *watch; /* or NULL */
};

/* The descriptor is borrowed. */
bool cw_file_view_open(const struct cw_viewed_file *file, struct cw_file_view **ret,
		       struct cw_error *error);
/* A view of the whole file as it is now, or NULL. Takes over `fd`, on failure too. */
struct cw_file_view *cw_file_view_adopt(int fd, const char *name, struct cw_file_watch *watch);
void cw_file_view_close(struct cw_file_view *view);

/* Where the file's bytes belong. Only what was fetched may be read. */
struct cw_bytes cw_file_view_extent(const struct cw_file_view *view);
/*
 * Returns `part`, a piece of the extent, ready to be read; or nothing if the file has changed. With
 * no view, returns `part` as it is. Threads may call it at once.
 */
struct cw_bytes cw_file_view_fetch(struct cw_file_view *view, struct cw_bytes part);

/* For a program that handles SIGBUS, before it starts a thread: views map their files. */
void cw_file_views_allow_mapping(void);
bool cw_file_view_is_mapped(const struct cw_file_view *view);
