/*
 * The guest's first process. It runs each job of /jobs and sends its core over the console, so that
 * no driver is needed:
 *   @B STATUS NAME     a job has ended
 *   @D OFFSET BASE64   a block of its core that is not all zero
 *   @E SIZE CHECKSUM   the core's end, with the Adler-32 of the blocks sent
 */
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
	BLOCK = 192,
	MAX_ARGUMENTS = 255,
	ADLER_MODULUS = 65521,
};

struct adler {
	unsigned long low, high;
};

static volatile pid_t child;

static void on_alarm(int number)
{
	(void)number;
	kill(child, SIGABRT);
}

static void set(const char *path, const char *text)
{
	int fd = open(path, O_WRONLY);

	if (fd < 0 || write(fd, text, strlen(text)) < 0)
		perror(path);
	close(fd);
}

static void send_block(const unsigned char *block, unsigned long long offset, struct adler *sum)
{
	static const char digits[] =
		"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
	char text[BLOCK / 3 * 4 + 1] = "", *end = text;

	for (int i = 0; i < BLOCK; i += 3) {
		unsigned group = block[i] << 16 | block[i + 1] << 8 | block[i + 2];
		for (int shift = 18; shift >= 0; shift -= 6)
			*end++ = digits[group >> shift & 63];
	}
	for (int i = 0; i < BLOCK; i++) {
		sum->low += block[i];
		sum->high += sum->low;
	}
	sum->low %= ADLER_MODULUS;
	sum->high %= ADLER_MODULUS;
	printf("@D %llx %s\n", offset, text);
}

static void send_core(const char *name, int status)
{
	static unsigned char buffer[BLOCK * 512], zeros[BLOCK];
	struct adler sum = { 1, 0 };
	unsigned long long offset = 0;
	FILE *core = fopen("/core", "r");

	printf("\n@B %d %s\n", status, name);
	for (size_t size; core && (size = fread(buffer, 1, sizeof(buffer), core)); offset += size) {
		memset(buffer + size, 0, sizeof(buffer) - size);
		for (size_t at = 0; at < size; at += BLOCK)
			if (memcmp(buffer + at, zeros, BLOCK) != 0)
				send_block(buffer + at, offset + at, &sum);
	}
	printf("@E %llx %lx\n", offset, sum.high << 16 | sum.low);
	fflush(stdout);
	if (core)
		fclose(core);
	unlink("/core");
}

/* A job is its name and then its command, each word ended by a NUL, and one more NUL. */
static char *run_job(char *name, unsigned seconds)
{
	char *environment[] = { "PATH=/app", "HOME=/app", "LD_LIBRARY_PATH=/app", NULL };
	char *command[MAX_ARGUMENTS + 1] = { name + strlen(name) + 1 }, *word = command[0];
	int status = 0;

	for (int count = 0; *word; word += strlen(word) + 1)
		if (count < MAX_ARGUMENTS)
			command[count++] = word;
	child = fork();
	if (child == 0) {
		execve(command[0], command, environment);
		perror(command[0]);
		_exit(127);
	}
	alarm(seconds);
	waitpid(child, &status, 0);
	alarm(0);
	send_core(name, status);
	return word + 1;
}

int main(void)
{
	static char jobs[1 << 20];
	const char *filter = getenv("CORE_FILTER"), *seconds = getenv("CORE_WAIT");
	int fd = open("/jobs", O_RDONLY | O_CLOEXEC);

	if (!seconds || read(fd, jobs, sizeof(jobs) - 2) < 0 || chdir("/app"))
		return 1;
	mount("proc", "/proc", "proc", 0, NULL);
	set("/proc/sys/kernel/core_pattern", "/core");
	set("/proc/sys/kernel/core_uses_pid", "0");
	set("/proc/sys/kernel/printk", "1");
	if (filter)
		set("/proc/self/coredump_filter", filter);
	setrlimit(RLIMIT_CORE, &(struct rlimit){ RLIM_INFINITY, RLIM_INFINITY });
	signal(SIGALRM, on_alarm);
	for (char *job = jobs; *job;)
		job = run_job(job, (unsigned)atoi(seconds));
	puts("@DONE");
	fflush(stdout);
	for (;;)
		pause(); /* the host stops qemu */
}
