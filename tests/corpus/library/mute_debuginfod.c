/* libdebuginfod as it is since 0.192 while a server is silent: it never calls back. */
#include <elfutils/debuginfod.h>
#include <stdio.h>
#include <unistd.h>

debuginfod_client *debuginfod_begin(void)
{
	static char client;

	return (debuginfod_client *)&client;
}

void debuginfod_end(debuginfod_client *client)
{
	(void)client;
}

void debuginfod_set_progressfn(debuginfod_client *client, debuginfod_progressfn_t fn)
{
	(void)client, (void)fn;
}

void debuginfod_set_verbose_fd(debuginfod_client *client, int fd)
{
	(void)client, (void)fd;
}

int debuginfod_find_debuginfo(debuginfod_client *client, const unsigned char *build_id,
			      int build_id_len, char **path)
{
	(void)client, (void)build_id, (void)build_id_len, (void)path;
	fputs("asked the mute server\n", stderr);
	for (;;)
		pause();
}

int debuginfod_find_executable(debuginfod_client *client, const unsigned char *build_id,
			       int build_id_len, char **path)
{
	return debuginfod_find_debuginfo(client, build_id, build_id_len, path);
}
