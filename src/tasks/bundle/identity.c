#include "tasks/bundle/identity.h"

#include "base/text_scan.h"

#include <elf.h>
#include <pwd.h>
#include <strings.h>
#include <sys/utsname.h>
#include <unistd.h>

enum {
	FIRST_HUMAN_UID = 1000,
	ACCOUNT_BUFFER = 16384,
	MAX_ALIASES = 1024,
};

static void hide(struct cw_identity *identity, struct cw_bytes secret, const char *replacement)
{
	if (!secret.size || identity->aliases.count == MAX_ALIASES)
		return;
	CW_EACH (alias, identity->aliases)
		if (cw_bytes_are(secret, alias->secret))
			return;

	struct cw_alias alias = { cw_arena_strndup(&identity->arena, (const char *)secret.data,
						   secret.size),
				  replacement };
	if (alias.secret)
		cw_vector_push(&identity->aliases, alias);
}

/* A service's account, such as "postgres", names nobody, and is often the program's name too. */
static void hide_user(struct cw_identity *identity, struct cw_bytes name)
{
	const char *text = cw_arena_strndup(&identity->arena, (const char *)name.data, name.size);
	struct passwd account, *found = NULL;
	char buffer[ACCOUNT_BUFFER];

	if (text)
		getpwnam_r(text, &account, buffer, sizeof(buffer), &found);
	if (!found || found->pw_uid >= FIRST_HUMAN_UID)
		hide(identity, name, "USER");
}

/* A container's "/app" or "/tmp" is nobody's home. */
static void hide_home(struct cw_identity *identity, struct cw_bytes path)
{
	while (cw_take_suffix(&path, "/"))
		continue;
	if (cw_bytes_are(path, "/root") ||
	    (path.size && path.data[0] == '/' && memchr(path.data + 1, '/', path.size - 1)))
		hide(identity, path, "~");
}

static void hide_host(struct cw_identity *identity, struct cw_bytes name)
{
	struct cw_bytes first;

	if (cw_bytes_are(name, "localhost"))
		return;
	hide(identity, name, "HOST");
	if (cw_take_until(&name, ".", &first))
		hide(identity, first, "HOST");
}

static void hide_account(struct cw_identity *identity, uid_t uid)
{
	struct passwd account, *found = NULL;
	char buffer[ACCOUNT_BUFFER];

	getpwuid_r(uid, &account, buffer, sizeof(buffer), &found);
	if (!found || (uid && uid < FIRST_HUMAN_UID))
		return;
	hide_user(identity, cw_bytes_of(found->pw_name));
	hide_home(identity, cw_bytes_of(found->pw_dir));
}

/* Whoever has a directory in some "/home" is a user, even with no account on this machine. */
static void learn_from_text(struct cw_identity *identity, const char *text)
{
	struct cw_bytes rest = cw_bytes_of(text ? text : ""), before;

	while (cw_take_until(&rest, "/home/", &before)) {
		size_t size = strcspn((const char *)rest.data, "/ \t\n\"':;,)");
		struct cw_bytes name = { rest.data, size };
		if (!size)
			continue;
		hide_home(identity, (struct cw_bytes){ rest.data - strlen("/home/"),
						       size + strlen("/home/") });
		hide_user(identity, name);
	}
}

static void learn_from_site(struct cw_identity *identity, const struct cw_site *site)
{
	learn_from_text(identity, site->file);
	learn_from_text(identity, site->function);
}

static void learn_from_variable(struct cw_identity *identity, const char *variable)
{
	struct cw_bytes value = cw_bytes_of(variable);

	if (cw_take_prefix(&value, "USER=") || cw_take_prefix(&value, "LOGNAME=") ||
	    cw_take_prefix(&value, "USERNAME=") || cw_take_prefix(&value, "SUDO_USER="))
		hide_user(identity, value);
	else if (cw_take_prefix(&value, "HOSTNAME=") || cw_take_prefix(&value, "HOST="))
		hide_host(identity, value);
	else if (cw_take_prefix(&value, "HOME="))
		hide_home(identity, value);
}

static void learn_from_dump(struct cw_identity *identity, struct cw_dump *dump)
{
	uint64_t uid;

	if (cw_dump_auxv(dump, AT_UID, &uid))
		hide_account(identity, (uid_t)uid);
}

static void learn_from_report(struct cw_identity *identity, const struct cw_report *report)
{
	CW_EACH (entry, report->private_texts) {
		if (entry->kind == CW_PRIVATE_USER)
			hide_user(identity, cw_bytes_of(entry->text));
		else if (entry->kind == CW_PRIVATE_HOME)
			hide_home(identity, cw_bytes_of(entry->text));
		else if (entry->kind == CW_PRIVATE_HOST)
			hide_host(identity, cw_bytes_of(entry->text));
	}
	learn_from_text(identity, report->dump.path);
	learn_from_text(identity, report->process.exe);
	learn_from_text(identity, report->crash.summary);
	learn_from_text(identity, report->crash.message);
	CW_EACH (module, report->modules)
		learn_from_text(identity, module->path);
	CW_EACH (warning, report->warnings.list)
		learn_from_text(identity, *warning);
	CW_EACH_BACKTRACE (backtrace, report)
		CW_EACH (frame, *backtrace)
			learn_from_site(identity, frame->site);
	CW_EACH (task, report->tasks)
		if (task->creator)
			learn_from_site(identity, task->creator);
}

static int longest_first(const void *left, const void *right)
{
	return CW_COMPARE(strlen(((const struct cw_alias *)right)->secret),
			  strlen(((const struct cw_alias *)left)->secret));
}

void cw_identity_learn(struct cw_identity *identity, const struct cw_report *report,
		       struct cw_dump *dump)
{
	struct utsname system;

	hide_account(identity, geteuid());
	if (report->incident.time)
		hide_account(identity, report->incident.uid);
	if (report->incident.host)
		hide_host(identity, cw_bytes_of(report->incident.host));
	if (uname(&system) == 0)
		hide_host(identity, cw_bytes_of(system.nodename));
	for (char **variable = environ; variable && *variable; variable++)
		learn_from_variable(identity, *variable);
	if (dump)
		learn_from_dump(identity, dump);
	learn_from_report(identity, report);
	cw_vector_sort(&identity->aliases, longest_first);
}

void cw_identity_deinit(struct cw_identity *identity)
{
	cw_vector_deinit(&identity->aliases);
	cw_arena_deinit(&identity->arena);
}

static bool is_letter(char byte)
{
	return (byte >= 'a' && byte <= 'z') || (byte >= 'A' && byte <= 'Z');
}

/* A short name occurs inside words by chance; a long one does not. */
static const struct cw_alias *alias_at(const struct cw_identity *identity, const char *text,
				       size_t at)
{
	enum {
		LONG_NAME = 8
	};

	CW_EACH (alias, identity->aliases) {
		size_t size = strlen(alias->secret);
		if (strncasecmp(text + at, alias->secret, size) != 0)
			continue;

		bool is_path = alias->secret[0] == '/';
		bool starts_word = !at || !is_letter(text[at - 1]);
		bool ends_word = !is_letter(text[at + size]);
		if ((starts_word && ends_word) || (!is_path && size >= LONG_NAME))
			return alias;
	}
	return NULL;
}

const char *cw_anonymous(const struct cw_identity *identity, const char *text,
			 struct cw_arena *arena)
{
	CW_VECTOR(char) copy = { 0 };
	bool ok = true;

	if (!text)
		return NULL;
	for (size_t at = 0; ok && text[at];) {
		const struct cw_alias *alias = alias_at(identity, text, at);
		for (const char *byte = alias ? alias->replacement : ""; ok && *byte; byte++)
			ok = cw_vector_push(&copy, *byte);
		if (!alias)
			ok = cw_vector_push(&copy, text[at]);
		at += alias ? strlen(alias->secret) : 1;
	}

	const char *kept =
		ok ? cw_arena_strndup(arena, copy.count ? copy.items : "", copy.count) : NULL;
	cw_vector_deinit(&copy);
	return kept;
}
