// Stops eight threads at different depths inside Ceph's librados/libceph-common (real C++, large
// DWARF) by parking each one in its Nth allocation. Only builds configurations: never connects.
#include <cstdlib>
#include <initializer_list>
#include <thread>
#include <unistd.h>
extern "C" int rados_create(void **, const char *);
extern "C" int rados_conf_set(void *, const char *, const char *);
static thread_local long left;
static thread_local bool fatal;
void *operator new(std::size_t n)
{
	if (left && --left == 0) {
		if (fatal)
			abort();
		for (;;)
			pause();
	}
	return malloc(n ? n : 1);
}
void operator delete(void *p) noexcept
{
	free(p);
}
void operator delete(void *p, std::size_t) noexcept
{
	free(p);
}
int main()
{
	void *c;
	if (rados_create(&c, nullptr))
		return 1;
	for (long n : { 5, 60, 900, 2500, 4000, 6000, 9000 }) {
		std::thread([n] {
			void *h;
			left = n;
			for (;;)
				rados_create(&h, nullptr);
		}).detach();
		usleep(200000);
	}
	alarm(20);
	fatal = true, left = 3;
	for (;;)
		rados_conf_set(c, "client_mountpoint",
			       "/a/value/longer/than/the/small/string/buffer");
}
