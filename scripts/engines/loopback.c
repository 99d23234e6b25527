// Preloaded into the JVM by scripts/cluster. Beam's job server and the services that it opens for each job
// listen on every interface whatever host they are given, and they run any command that they are sent.
// This turns every bind() into one on the loopback address.
#define _DEFAULT_SOURCE
#include <netinet/in.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

int bind(int fd, const struct sockaddr *address, socklen_t length) {
	struct sockaddr_in v4;
	struct sockaddr_in6 v6;
	if (address->sa_family == AF_INET && length >= sizeof v4) {
		v4 = *(const struct sockaddr_in *)address;
		v4.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
		return syscall(SYS_bind, fd, &v4, sizeof v4);
	}
	if (address->sa_family == AF_INET6 && length >= sizeof v6) {
		v6 = *(const struct sockaddr_in6 *)address;
		v6.sin6_addr = in6addr_loopback;
		return syscall(SYS_bind, fd, &v6, sizeof v6);
	}
	return syscall(SYS_bind, fd, address, length);
}
