// Asio's own way of throwing, with no socket.
#include <boost/asio/detail/throw_error.hpp>
#include <boost/asio/error.hpp>
#define KEEP __attribute__((noipa))
KEEP int open_listener()
{
	boost::asio::detail::throw_error(boost::asio::error::bad_descriptor, "listen");
	return 0;
}
KEEP int start_service()
{
	return open_listener() + 1;
}
int main()
{
	return start_service() + 2;
}
