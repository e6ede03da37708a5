#include "broker/net/loopback.h"

#include "base/error.h"
#include "broker/net/network.h"
#include "broker/net/stream.h"

#include <netinet/in.h>

union address {
    struct sockaddr any;
    struct sockaddr_in v4;
    struct sockaddr_in6 v6;
};

static union address address_of(int family, int port)
{
    union address address = {.v6 = {0}};
    if (family == AF_INET)
        address.v4 = (struct sockaddr_in){.sin_family = AF_INET,
                                          .sin_port = htons((uint16_t)port),
                                          .sin_addr = {htonl(INADDR_LOOPBACK)}};
    else
        address.v6 = (struct sockaddr_in6){.sin6_family = AF_INET6,
                                           .sin6_port = htons((uint16_t)port),
                                           .sin6_addr = IN6ADDR_LOOPBACK_INIT};
    return address;
}

static int make_socket(struct broker *broker, int family)
{
    const int fd =
        broker ? network_socket(broker, family) : socket(family, SOCK_STREAM | SOCK_CLOEXEC, 0);
    return fd < 0 && !broker ? fail(errno, "cannot make a socket: %m") : fd;
}

int loopback_listen(struct broker *broker, int family, int port)
{
    const union address address = address_of(family, port);
    AUTO_CLOSE int fd = make_socket(broker, family);
    TRY(fd);
    if (setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) < 0 ||
        bind(fd, &address.any, sizeof address) < 0 || listen(fd, SOMAXCONN) < 0)
        return fail(errno, "cannot listen at port %d: %m", port);
    return TAKE_FD(fd);
}

static int connect_by(struct broker *broker, int family, int port)
{
    const union address address = address_of(family, port);
    AUTO_CLOSE int fd = make_socket(broker, family);
    TRY(fd);
    TRY(stream_connect(fd, &address.any, sizeof address, stream_deadline(STREAM_PATIENCE)));
    return TAKE_FD(fd);
}

int loopback_connect(struct broker *broker, int port)
{
    const int first = connect_by(broker, AF_INET, port);
    /* A server that was told "localhost" may have only this one. */
    const int second = first < 0 ? connect_by(broker, AF_INET6, port) : -1;
    return second < 0 ? first : second;
}
