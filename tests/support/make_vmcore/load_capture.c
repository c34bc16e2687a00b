/* For the guest: loads the kernel that runs after a crash, with the given command line. */
#include <fcntl.h>
#include <linux/kexec.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

int main(int argc, char **argv)
{
	if (argc != 2)
		return 2;
	if (syscall(SYS_kexec_file_load, open("/vmlinuz", O_RDONLY),
		    open("/capture.cpio", O_RDONLY), strlen(argv[1]) + 1, argv[1],
		    (long)KEXEC_FILE_ON_CRASH) == 0)
		return 0;
	perror("kexec_file_load");
	return 1;
}
