#include "bench/tools/loopback.h"

#include <errno.h>
#include <netinet/tcp.h>
#include <sys/socket.h>
#include <unistd.h>

#include "bench/tools/tool.h"

static const int on = 1;

struct sockaddr_in loopback_address(unsigned port)
{
    return (struct sockaddr_in){
        .sin_family = AF_INET,
        .sin_port = htons(port),
        .sin_addr.s_addr = htonl(INADDR_LOOPBACK),
    };
}

static int open_socket(void)
{
    int fd = socket(AF_INET, SOCK_STREAM, 0);

    if (fd < 0 || setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof(on)) < 0)
        tool_fail("open a socket", errno);
    return fd;
}

int loopback_listen(unsigned port)
{
    struct sockaddr_in address = loopback_address(port);
    int fd = open_socket();

    if (setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &on, sizeof(on)) < 0 ||
        bind(fd, (struct sockaddr *)&address, sizeof(address)) < 0 || listen(fd, SOMAXCONN) < 0)
        tool_fail("listen", errno);
    return fd;
}

int loopback_connect(unsigned port)
{
    struct sockaddr_in address = loopback_address(port);
    int fd = open_socket();

    if (connect(fd, (struct sockaddr *)&address, sizeof(address)) == 0)
        return fd;
    close(fd);
    return -1;
}
