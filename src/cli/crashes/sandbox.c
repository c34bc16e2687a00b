#include "cli/crashes/sandbox.h"

#include "base/library.h"
#include "cli/workers.h"

#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <linux/capability.h>
#include <linux/landlock.h>
#include <sched.h>
#include <seccomp.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

// clang-format off
#define FUNCTIONS(X) \
	X(seccomp_init) X(seccomp_syscall_resolve_name) X(seccomp_rule_add_array) X(seccomp_load) \
	X(seccomp_release)
// clang-format on

struct seccomp_api {
	FUNCTIONS(CW_LIBRARY_POINTER)
};

/* Under all the names that Linux's ports have for them. */
static const char allowed_calls[] =
	"read readv pread64 write writev pwrite64 lseek _llseek close dup dup2 dup3 fcntl fcntl64 "
	"open openat openat2 access faccessat faccessat2 readlink readlinkat getdents getdents64 "
	"stat stat64 lstat lstat64 fstat fstat64 fstatat64 newfstatat statx fstatfs fstatfs64 "
	"getcwd fadvise64 fadvise64_64 arm_fadvise64_64 ftruncate ftruncate64 fsync pipe pipe2 tee "
	"poll ppoll ppoll_time64 "
	"mkdir mkdirat mknod mknodat link linkat rename renameat renameat2 unlink unlinkat "
	"brk mmap mmap2 munmap mremap mprotect madvise memfd_create "
	"futex futex_time64 set_robust_list rseq sched_getaffinity sched_yield set_tls "
	"rt_sigaction rt_sigprocmask rt_sigreturn sigreturn sigaltstack restart_syscall "
	"clock_gettime clock_gettime64 gettimeofday time getrandom sysinfo uname getrlimit "
	"ugetrlimit getpid gettid getuid getuid32 geteuid geteuid32 exit exit_group";

static void allow(const struct seccomp_api *api, scmp_filter_ctx filter, const char *name,
		  const struct scmp_arg_cmp *condition)
{
	/* A call that this port lacks needs no rule. */
	api->seccomp_rule_add_array(filter, SCMP_ACT_ALLOW, api->seccomp_syscall_resolve_name(name),
				    condition ? 1 : 0, condition);
}

/* Any other call fails as on a kernel that lacks it, which the C library is ready for. */
static bool filter_calls(const struct seccomp_api *api, struct cw_error *error)
{
	static const struct scmp_arg_cmp only_threads = { 0, SCMP_CMP_MASKED_EQ, CLONE_THREAD,
							  CLONE_THREAD };
	static const struct scmp_arg_cmp only_reading = { 2, SCMP_CMP_EQ, 0 };
	scmp_filter_ctx filter = api->seccomp_init(SCMP_ACT_ERRNO(ENOSYS));
	char names[sizeof(allowed_calls)];

	if (!filter)
		return cw_fail(error, CW_UNSUPPORTED, "cannot make a seccomp filter");
	memcpy(names, allowed_calls, sizeof(names));
	for (char *rest = names; rest;)
		allow(api, filter, strsep(&rest, " "), NULL);
	allow(api, filter, "clone", &only_threads);
	allow(api, filter, "prlimit64", &only_reading);

	int result = api->seccomp_load(filter);
	api->seccomp_release(filter);
	return result == 0 || cw_fail(error, CW_UNSUPPORTED,
				      "the kernel refuses a seccomp filter: %s", strerror(-result));
}

/* Where the kernel has no Landlock, the worker's user alone bounds what it can write. */
static bool forbid_writing(int workplace, struct cw_error *error)
{
	const uint64_t files = LANDLOCK_ACCESS_FS_WRITE_FILE | LANDLOCK_ACCESS_FS_REMOVE_FILE |
			       LANDLOCK_ACCESS_FS_MAKE_REG;
	const struct landlock_ruleset_attr handled = { files | LANDLOCK_ACCESS_FS_REMOVE_DIR |
						       LANDLOCK_ACCESS_FS_MAKE_DIR |
						       LANDLOCK_ACCESS_FS_MAKE_SOCK |
						       LANDLOCK_ACCESS_FS_MAKE_FIFO |
						       LANDLOCK_ACCESS_FS_MAKE_SYM };
	const struct landlock_path_beneath_attr exception = { files, workplace };
	int rules = (int)syscall(SYS_landlock_create_ruleset, &handled, sizeof(handled), 0);

	if (rules < 0)
		return true;
	if (workplace >= 0)
		syscall(SYS_landlock_add_rule, rules, LANDLOCK_RULE_PATH_BENEATH, &exception, 0);

	bool done = syscall(SYS_landlock_restrict_self, rules, 0) == 0 ||
		    cw_fail_errno(error, "cannot restrict the worker's writes");
	close(rules);
	return done;
}

static bool set_capabilities(uint32_t set)
{
	struct __user_cap_header_struct header = { _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = { { set, set } };

	return syscall(SYS_capset, &header, sets) == 0;
}

static bool change_ids(const struct cw_owner *owner, int workplace)
{
	/* With another real and saved id, the user cannot stop or kill the worker. */
	return (workplace < 0 || fchown(workplace, owner->uid, owner->gid) == 0) &&
	       setgroups(owner->group_count, owner->groups) == 0 &&
	       setresgid(owner->gid, owner->gid, owner->gid) == 0 &&
	       prctl(PR_SET_KEEPCAPS, 1) == 0 && setresuid(CW_NOBODY, owner->uid, CW_NOBODY) == 0;
}

/*
 * Root's crashes are analysed by nobody, who gets to read what root may and owns nothing. A
 * container may lack that capability or that user: there it is root, without any capability.
 */
static bool become(const struct cw_owner *owner, int workplace)
{
	static const struct cw_owner nobody = { CW_NOBODY, CW_NOBODY };

	if (owner->uid != 0)
		return change_ids(owner, workplace) && set_capabilities(0);
	if (prctl(PR_CAPBSET_READ, CAP_DAC_READ_SEARCH) == 1 && change_ids(&nobody, workplace))
		return set_capabilities(CAP_TO_MASK(CAP_DAC_READ_SEARCH));
	return set_capabilities(0);
}

/* The caller's terminal and log are not for the worker. */
static bool silence_output(void)
{
	int null = open("/dev/null", O_RDWR | O_CLOEXEC);
	bool done = null >= 0 && dup2(null, STDOUT_FILENO) >= 0 && dup2(null, STDERR_FILENO) >= 0;

	if (null > STDERR_FILENO)
		close(null);
	return done;
}

void cw_drop_groups(void)
{
	if (geteuid() == 0)
		setgroups(0, NULL);
}

void cw_leave_no_core(void)
{
	prctl(PR_SET_DUMPABLE, 0);
}

bool cw_sandbox_enter(const struct cw_owner *owner, int workplace, struct cw_error *error)
{
	static const char *const names[] = { FUNCTIONS(CW_LIBRARY_NAME) NULL };
	struct seccomp_api api;
	pid_t parent = getppid();

	if (!cw_library_load("libseccomp.so.2", names, &api, error))
		return false;
	if (!silence_output() || (workplace >= 0 && fchdir(workplace) != 0) || setsid() < 0)
		return cw_fail_errno(error, "cannot set the worker apart");
	if (geteuid() == 0 && !become(owner, workplace))
		return cw_fail_errno(error, "cannot take the rights of user %u",
				     (unsigned)owner->uid);

	/* A change of id undoes both. */
	cw_leave_no_core();
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	if (getppid() != parent)
		_exit(EXIT_FAILURE);
	if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0)
		return cw_fail_errno(error, "cannot give up privileges");
	return forbid_writing(workplace, error) && filter_calls(&api, error);
}

static bool try_sandbox(void *context, size_t job, FILE *out, struct cw_error *error)
{
	(void)job;
	(void)out;
	return cw_sandbox_enter(context, -1, error);
}

bool cw_sandbox_check(struct cw_error *error)
{
	struct cw_owner owner = { .uid = geteuid(), .gid = getegid() };
	struct cw_error cause;
	char *output = NULL;
	size_t size;
	bool works = cw_run_confined(try_sandbox, &owner, CW_DEFAULT_WORKER_LIMITS, &output, &size,
				     &cause);

	free(output);
	return works ||
	       cw_fail(error, cause.code, "cannot confine the analysis: %s", cause.message);
}
