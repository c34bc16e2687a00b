#include "cli/crashes/store_files.h"

#include "cli/crashes/store.h"

#include <dirent.h>
#include <endian.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/posix_acl.h>
#include <linux/posix_acl_xattr.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/xattr.h>
#include <unistd.h>

#define DRAFT_NAME ".draft"

enum {
	BLOCK = 4096
};

int cw_lock_at(int folder, const char *name)
{
	int fd = openat(folder, name, O_RDWR | O_CREAT | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC, 0600);

	if (fd < 0 || TEMP_FAILURE_RETRY(flock(fd, LOCK_EX)) == 0)
		return fd;
	close(fd);
	return -1;
}

static bool write_draft(int folder, struct cw_bytes content, mode_t mode)
{
	int fd = openat(folder, DRAFT_NAME, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	FILE *file = fd < 0 ? NULL : fdopen(fd, "w");
	bool written = file && fchmod(fd, mode) == 0 &&
		       fwrite(content.data, 1, content.size, file) == content.size &&
		       fflush(file) == 0 && fsync(fd) == 0;
	int cause = errno;

	if (file)
		fclose(file);
	else if (fd >= 0)
		close(fd);
	errno = cause;
	return written;
}

bool cw_replace_at(int folder, const char *name, struct cw_bytes content, mode_t mode)
{
	unlinkat(folder, DRAFT_NAME, 0);
	if (write_draft(folder, content, mode) && renameat(folder, DRAFT_NAME, folder, name) == 0) {
		fsync(folder);
		return true;
	}

	int cause = errno;
	unlinkat(folder, DRAFT_NAME, 0);
	errno = cause;
	return false;
}

int cw_make_folder_at(int store, const char *name)
{
	if (mkdirat(store, name, 0700) != 0 && errno != EEXIST)
		return -1;
	return cw_store_open_folder(store, name);
}

static struct posix_acl_xattr_entry acl_entry(uint16_t tag, uint16_t rights, uint32_t id)
{
	return (struct posix_acl_xattr_entry){ htole16(tag), htole16(rights), htole32(id) };
}

bool cw_share_folder(int folder, uid_t reader)
{
	const uint32_t nobody = (uint32_t)ACL_UNDEFINED_ID;
	const struct {
		struct posix_acl_xattr_header header;
		struct posix_acl_xattr_entry entries[5];
	} acl = {
		{ htole32(POSIX_ACL_XATTR_VERSION) },
		{ acl_entry(ACL_USER_OBJ, ACL_READ | ACL_WRITE | ACL_EXECUTE, nobody),
		  acl_entry(ACL_USER, ACL_READ | ACL_EXECUTE, reader),
		  acl_entry(ACL_GROUP_OBJ, 0, nobody),
		  acl_entry(ACL_MASK, ACL_READ | ACL_EXECUTE, nobody),
		  acl_entry(ACL_OTHER, 0, nobody) },
	};

	return fsetxattr(folder, "system.posix_acl_default", &acl, sizeof(acl), 0) == 0 &&
	       fsetxattr(folder, "system.posix_acl_access", &acl, sizeof(acl), 0) == 0;
}

void cw_sweep(int folder, cw_keep_fn *keep, const void *context)
{
	int fd = openat(folder, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	DIR *listing = fd < 0 ? NULL : fdopendir(fd);

	if (!listing) {
		if (fd >= 0)
			close(fd);
		return;
	}
	for (const struct dirent *entry; (entry = readdir(listing));)
		if (entry->d_type != DT_DIR && !(keep && keep(context, entry->d_name)))
			unlinkat(folder, entry->d_name, 0);
	closedir(listing);
}

uint64_t cw_size_on_disk(uint64_t size)
{
	return (size + BLOCK - 1) / BLOCK * BLOCK;
}

uint64_t cw_free_space(int folder)
{
	struct statvfs disk;

	if (fstatvfs(folder, &disk) != 0 || !disk.f_blocks)
		return UINT64_MAX;
	return (uint64_t)disk.f_bavail * disk.f_frsize;
}
