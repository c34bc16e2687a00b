#include "cli/output/output.h"

#include "base/text.h"
#include "base/text_scan.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/limits.h>
#include <sys/xattr.h>
#include <unistd.h>

#define ACL_ATTRIBUTE "system.posix_acl_access"

enum {
	MAX_LINKS = 40, /* as in the kernel */
	NO_DESCRIPTOR = -1,
	FOREIGN_DESCRIPTOR = -2, /* another process's */
};

static bool is_same_file(const struct stat *left, const struct stat *right)
{
	return S_ISREG(left->st_mode) && left->st_dev == right->st_dev &&
	       left->st_ino == right->st_ino;
}

static bool is_open_as(const struct stat *file, int fd)
{
	struct stat status;

	return fstat(fd, &status) == 0 && is_same_file(file, &status);
}

/* The descriptor that a path names, if its directory is /proc/PID/fd under any name. */
static int named_descriptor(const char *path)
{
	const char *name = basename(path);
	struct cw_bytes digits = cw_bytes_of(name);
	char directory[PATH_MAX], real[PATH_MAX], self[PATH_MAX];
	uint64_t number;

	snprintf(directory, sizeof(directory), "%.*s.", (int)(name - path), path);
	if (!cw_take_number(&digits, 10, &number) || number > INT_MAX || !realpath(directory, real))
		return NO_DESCRIPTOR;

	struct cw_bytes parent = cw_bytes_of(real);
	if (!cw_starts_with(real, "/proc/") || !cw_take_suffix(&parent, "/fd"))
		return NO_DESCRIPTOR;
	if (realpath("/proc/self", self) && cw_take_prefix(&parent, self) &&
	    (!parent.size || parent.data[0] == '/'))
		return (int)number;
	return FOREIGN_DESCRIPTOR;
}

/* Follows links one by one, as the link of a descriptor must not be followed to its file. */
static bool follow_links(const char *path, char target[static PATH_MAX], int *descriptor)
{
	char link[PATH_MAX];

	errno = ENAMETOOLONG;
	if (snprintf(target, PATH_MAX, "%s", path) >= PATH_MAX)
		return false;
	for (int i = 0; i < MAX_LINKS; i++) {
		*descriptor = named_descriptor(target);
		if (*descriptor != NO_DESCRIPTOR)
			return true;

		ssize_t length = readlink(target, link, sizeof(link));
		if (length <= 0)
			return true;

		size_t kept = link[0] == '/' ? 0 : (size_t)(basename(target) - target);
		errno = ENAMETOOLONG;
		if (kept + (size_t)length >= PATH_MAX)
			return false;
		*(char *)mempcpy(target + kept, link, (size_t)length) = '\0';
	}
	errno = ELOOP;
	return false;
}

static bool check_input(const struct cw_output *output, const char *input, const char *role,
			struct cw_error *error)
{
	struct stat status;

	if (!input || !S_ISREG(output->before.st_mode) ||
	    (strcmp(input, "-") == 0 ? fstat(STDIN_FILENO, &status) : stat(input, &status)) != 0 ||
	    !is_same_file(&output->before, &status))
		return true;
	return cw_fail(error, CW_USAGE, "%s is %s: name another file to write", output->path, role);
}

bool cw_output_check_input(const struct cw_output *output, const char *input,
			   struct cw_error *error)
{
	return check_input(output, input, "one of the inputs", error);
}

static const char *operand_role(const struct cw_output *output, const struct cw_command *command)
{
	if (output->kind != CW_OUTPUT_REPORT)
		return "the dump itself";
	return command->flags_come_first ? "named in the command" : "a dump or report to read";
}

static bool check_inputs(const struct cw_output *output, const struct cw_invocation *invocation,
			 struct cw_error *error)
{
	const struct cw_trace_options *trace = &invocation->trace;
	const struct cw_flag *flags = invocation->command->flags;
	const char *role = operand_role(output, invocation->command);

	for (char **operand = invocation->operands; *operand; operand++)
		if (!check_input(output, *operand, role, error))
			return false;
	for (size_t i = 0; flags[i].name; i++) {
		if (flags[i].letter == 'o' || !cw_same_text(flags[i].argument, "FILE"))
			continue;
		CW_EACH (file, invocation->own[i])
			if (!cw_output_check_input(output, *file, error))
				return false;
	}
	for (size_t i = 0; i < trace->rule_file_count; i++)
		if (!cw_output_check_input(output, trace->rule_files[i], error))
			return false;
	return cw_output_check_input(output, trace->search.exe, error) &&
	       cw_output_check_input(output, invocation->jit_map_path, error) &&
	       (!output->is_file || cw_output_check_input(output, "-", error));
}

/* By name alone, as a source may have moved since it was built. */
bool cw_output_check_sources(const struct cw_output *output, const struct cw_report *report,
			     struct cw_error *error)
{
	if (!output->is_file || !output->before.st_size)
		return true;

	const char *name = basename(output->file.path);
	CW_EACH_BACKTRACE (backtrace, report)
		CW_EACH (frame, *backtrace)
			if (frame->site->file && strcmp(basename(frame->site->file), name) == 0)
				return cw_fail(error, CW_USAGE,
					       "%s is a source file: name another file to write",
					       output->path);
	return true;
}

/* Takes over `fd`, which may be -1 with errno set. */
static bool write_through(struct cw_output *output, int fd, struct cw_error *error)
{
	/* Not "a", which would change the mode of a descriptor that others share. */
	output->stream = fd < 0 ? NULL : fdopen(fd, "w");
	if (output->stream)
		return true;
	if (fd >= 0 && errno == EINVAL)
		errno = EBADF; /* it is open only for reading */
	cw_error_set_errno(error, "cannot write %s", output->path);
	if (fd >= 0)
		close(fd);
	return false;
}

/* Others read a masked report, so a new one gets the mode that a redirection would give it. */
static mode_t mode_when_new(const struct cw_output *output)
{
	mode_t mask = umask(0);

	umask(mask);
	return output->kind == CW_OUTPUT_REPORT && !output->is_unmasked ? 0666 & ~mask : 0600;
}

static bool open_path(struct cw_output *output, const struct cw_invocation *invocation,
		      struct cw_error *error)
{
	const struct stat *before = &output->before;
	char target[PATH_MAX];
	int descriptor;

	/* The kernel goes first, as it forbids following some links in shared directories. */
	if ((stat(output->path, &output->before) != 0 && errno != ENOENT) ||
	    !follow_links(output->path, target, &descriptor))
		return cw_fail_errno(error, "cannot create %s", output->path);
	/* As in `-o log >> log`, where replacing the file would lose all else that goes there. */
	for (int fd = STDOUT_FILENO; descriptor == NO_DESCRIPTOR && fd <= STDERR_FILENO; fd++)
		if (is_open_as(before, fd))
			descriptor = fd;

	output->is_file =
		descriptor == NO_DESCRIPTOR && (!before->st_mode || S_ISREG(before->st_mode));
	if (!check_inputs(output, invocation, error))
		return false;
	if (output->is_file) {
		bool opened = cw_check_replaceable(target, output->kind, error) &&
			      cw_new_file_open(&output->file, target, error);
		output->stream = output->file.stream;
		return opened;
	}
	return write_through(output,
			     descriptor >= 0
				     ? fcntl(descriptor, F_DUPFD_CLOEXEC, STDERR_FILENO + 1)
				     : open(target, O_WRONLY | O_APPEND | O_NOCTTY | O_CLOEXEC),
			     error);
}

bool cw_output_open(struct cw_output *output, const struct cw_invocation *invocation,
		    const char *path, enum cw_output_kind kind, struct cw_error *error)
{
	*output = (struct cw_output){ .path = path ? path : "-",
				      .kind = kind,
				      .is_unmasked = invocation->is_unmasked };
	if (path ? !*path : kind != CW_OUTPUT_REPORT)
		return cw_fail(error, CW_USAGE, "name the file to write, with -o FILE");
	if (strcmp(output->path, "-") == 0) {
		output->stream = stdout;
		if (path && fstat(STDOUT_FILENO, &output->before) == 0 &&
		    !check_inputs(output, invocation, error))
			return false;
	} else if (!open_path(output, invocation, error)) {
		return false;
	}
	return kind == CW_OUTPUT_REPORT || !isatty(fileno(output->stream)) ||
	       cw_fail(error, CW_USAGE, "a dump is not written to a terminal");
}

/* Whether `fd` ends up with the access list of `path`, or like it with none. */
static bool copy_access_list(const char *path, int fd)
{
	static char list[XATTR_SIZE_MAX];
	ssize_t size = getxattr(path, ACL_ATTRIBUTE, list, sizeof(list));

	if (size > 0)
		return fsetxattr(fd, ACL_ATTRIBUTE, list, (size_t)size, 0) == 0;
	fremovexattr(fd, ACL_ATTRIBUTE);
	return true;
}

/* What the old file allowed its group is not handed to another group. */
static void inherit_rights(const char *path, const struct stat *old, int fd)
{
	bool has_group = fchown(fd, (uid_t)-1, old->st_gid) == 0;
	mode_t mode = old->st_mode & ACCESSPERMS;

	if (!has_group || !copy_access_list(path, fd))
		mode &= ~(mode_t)S_IRWXG | (mode & S_IRWXO) << 3;
	fchmod(fd, mode);
	(void)!fchown(fd, old->st_uid, (gid_t)-1);
}

static bool commit_file(struct cw_output *output, struct cw_error *error)
{
	const char *path = output->file.path;
	int fd = fileno(output->stream);
	struct stat old;

	/* The work may have taken hours, and `run`'s command may have put a program there. */
	if (!cw_check_replaceable(path, output->kind, error))
		return false;
	if (stat(path, &old) == 0) {
		/* Some file systems tell of a failed write only now, while the old file is safe. */
		if (fflush(output->stream) != 0 || (fsync(fd) != 0 && errno != EINVAL))
			return cw_fail_errno(error, "cannot write %s", output->path);
		inherit_rights(path, &old, fd);
	} else {
		fchmod(fd, mode_when_new(output));
	}
	output->stream = NULL;
	return cw_new_file_commit(&output->file, error);
}

bool cw_output_commit(struct cw_output *output, struct cw_error *error)
{
	if (output->is_file)
		return commit_file(output, error);
	/* Standard output is flushed and checked when any command ends. */
	return output->stream == stdout ||
	       (fflush(output->stream) == 0 && !ferror(output->stream)) ||
	       cw_fail_errno(error, "cannot write %s", output->path);
}

intmax_t cw_output_size(const struct cw_output *output)
{
	struct stat status;

	return output->is_file && stat(output->file.path, &status) == 0 ? status.st_size : -1;
}

void cw_output_discard(struct cw_output *output)
{
	if (output->is_file)
		cw_new_file_discard(&output->file);
	else if (output->stream && output->stream != stdout)
		fclose(output->stream);
	output->stream = NULL;
}
