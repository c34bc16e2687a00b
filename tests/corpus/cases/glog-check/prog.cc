#include <glog/logging.h>
int commit_batch(int rows)
{
	CHECK_EQ(rows, 40) << "short batch";
	return rows;
}
int flush_log(int n)
{
	return commit_batch(n + 6) + 1;
}
int main(int argc, char **argv)
{
	FLAGS_logtostderr = true;
	google::InitGoogleLogging(argv[0]);
	google::InstallFailureSignalHandler();
	return flush_log(argc) + 2;
}
