// Built with glog, or with -DABSEIL.
#include <string>
#ifdef ABSEIL
#include <absl/log/check.h>
#include <absl/log/log.h>
#else
#include <glog/logging.h>
#endif

void commit_batch(const std::string &way, int rows)
{
	LOG(WARNING) << "an earlier message";
	if (way == "equal")
		CHECK_EQ(rows, 40) << "short batch";
	if (way == "check")
		CHECK(rows > 9 && !way.empty()) << "batch " << rows;
	LOG(FATAL) << "lost " << rows << " rows";
}

int main(int argc, char **argv)
{
	commit_batch(argv[1], argc + 5);
}
