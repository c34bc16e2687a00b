#include "service/store/files.h"

#include "service/store/store.h"

#include <dirent.h>
#include <endian.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/posix_acl.h>
#include <linux/posix_acl_xattr.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/xattr.h>
#include <unistd.h>

#define DRAFT_NAME ".draft"

enum {
	BLOCK = 4096
};

int cw_lock_at(int directory, const char *name)
{
	int fd = openat(directory, name, O_RDWR | O_CREAT | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC,
			0600);

	if (fd < 0 || TEMP_FAILURE_RETRY(flock(fd, LOCK_EX)) == 0)
		return fd;
	close(fd);
	return -1;
}

static bool write_draft(int directory, struct cw_bytes content, mode_t mode)
{
	int fd = openat(directory, DRAFT_NAME, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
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

bool cw_replace_at(int directory, const char *name, struct cw_bytes content, mode_t mode)
{
	unlinkat(directory, DRAFT_NAME, 0);
	if (write_draft(directory, content, mode) &&
	    renameat(directory, DRAFT_NAME, directory, name) == 0) {
		fsync(directory);
		return true;
	}

	int cause = errno;
	unlinkat(directory, DRAFT_NAME, 0);
	errno = cause;
	return false;
}

int cw_make_directory_at(int store, const char *name)
{
	if (mkdirat(store, name, 0700) != 0 && errno != EEXIST)
		return -1;
	return cw_store_open_directory(store, name);
}

static struct posix_acl_xattr_entry acl_entry(uint16_t tag, uint16_t rights, uint32_t id)
{
	return (struct posix_acl_xattr_entry){ htole16(tag), htole16(rights), htole32(id) };
}

bool cw_share_directory(int directory, uid_t reader)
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

	return fsetxattr(directory, "system.posix_acl_default", &acl, sizeof(acl), 0) == 0 &&
	       fsetxattr(directory, "system.posix_acl_access", &acl, sizeof(acl), 0) == 0;
}

void cw_visit_directory(int directory, cw_visit_fn *visit, void *context)
{
	int fd = openat(directory, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	DIR *listing = fd < 0 ? NULL : fdopendir(fd);

	if (!listing) {
		if (fd >= 0)
			close(fd);
		return;
	}
	for (const struct dirent *entry; (entry = readdir(listing));)
		if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0)
			visit(context, directory, entry->d_name);
	closedir(listing);
}

static void delete_file(void *context, int directory, const char *name)
{
	(void)context;
	unlinkat(directory, name, 0);
}

void cw_empty_directory(int directory)
{
	cw_visit_directory(directory, delete_file, NULL);
}

/* Splits "ID.json" or "ID.dmp"; false for any other name. */
static bool parse_crash_file(const char *name, char id[static CW_ID_LENGTH + 1], bool *is_dump)
{
	*(char *)mempcpy(id, name, strnlen(name, CW_ID_LENGTH)) = '\0';
	if (!cw_is_id(id))
		return false;
	*is_dump = strcmp(name + CW_ID_LENGTH, CW_DUMP_SUFFIX) == 0;
	return *is_dump || strcmp(name + CW_ID_LENGTH, CW_REPORT_SUFFIX) == 0;
}

bool cw_is_crash_file(const char *name)
{
	char id[CW_ID_LENGTH + 1];
	bool is_dump;

	return parse_crash_file(name, id, &is_dump);
}

static uint64_t measure_file(int directory, const char *id, const char *suffix)
{
	struct stat status;

	if (fstatat(directory, cw_kept_file(id, suffix).text, &status, 0) != 0)
		return 0;
	return cw_size_on_disk((uint64_t)status.st_size);
}

/* The files are the truth: another owner's crash or a tidy administrator may have taken some. */
void cw_measure_kept(int directory, struct cw_ledger *ledger)
{
	CW_EACH (bucket, ledger->buckets) {
		for (size_t i = bucket->kept.count; i--;) {
			struct cw_kept *kept = &bucket->kept.items[i];
			kept->report_size =
				measure_file(directory, kept->label.id, CW_REPORT_SUFFIX);
			kept->dump_size = measure_file(directory, kept->label.id, CW_DUMP_SUFFIX);
			kept->has_dump &= kept->dump_size != 0;
			if (!kept->report_size)
				cw_ledger_drop(bucket, i);
		}
	}
}

static void delete_unless_kept(void *ledger, int directory, const char *name)
{
	char id[CW_ID_LENGTH + 1];
	bool is_dump;

	if (!parse_crash_file(name, id, &is_dump))
		return;

	const struct cw_kept *kept = cw_ledger_find(ledger, id);
	if (!kept || (is_dump && !kept->has_dump))
		unlinkat(directory, name, 0);
}

void cw_sweep(int directory, const struct cw_ledger *ledger)
{
	unlinkat(directory, DRAFT_NAME, 0);
	cw_visit_directory(directory, delete_unless_kept, (void *)ledger);
}

uint64_t cw_size_on_disk(uint64_t size)
{
	return (size + BLOCK - 1) / BLOCK * BLOCK;
}

uint64_t cw_directory_size(int directory)
{
	struct stat status;

	return fstat(directory, &status) == 0 ? (uint64_t)status.st_blocks * S_BLKSIZE : 0;
}

uint64_t cw_free_space(int directory)
{
	struct statvfs disk;

	if (fstatvfs(directory, &disk) != 0 || !disk.f_blocks)
		return UINT64_MAX;
	return (uint64_t)disk.f_bavail * disk.f_frsize;
}
