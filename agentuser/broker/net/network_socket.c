/* Sockets of a context's network. A socket stays in the namespace where it was made, so the usher
 * makes them, and the broker never enters. */
#include "broker/net/network.h"

#include "base/error.h"
#include "client/session.h"
#include "format/mask.h"

#include <netinet/in.h>
#include <sys/socket.h>

enum { USHER_SECONDS = 20 };

static int option_of(int fd, int name)
{
    int value;
    socklen_t size = sizeof value;
    return getsockopt(fd, SOL_SOCKET, name, &value, &size) < 0 ? -1 : value;
}

static int ask_usher(struct broker *broker, const struct buf *request, int family)
{
    AUTO_CLOSE int usher = session_connect(&broker->account);
    TRY(usher);
    AUTO_MESSAGE struct message reply = {0};
    const struct timeval patience = {.tv_sec = USHER_SECONDS};
    if (setsockopt(usher, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience) < 0 ||
        channel_send(usher, request, NULL, 0) < 0 || channel_receive(usher, &reply) <= 0 ||
        reply.fd_count != 1 || option_of(reply.fd[0], SO_DOMAIN) != family ||
        option_of(reply.fd[0], SO_TYPE) != SOCK_STREAM ||
        option_of(reply.fd[0], SO_PROTOCOL) != (family == AF_UNIX ? 0 : IPPROTO_TCP))
        return fail(EIO, "cannot get a socket inside %s", broker->account.name);
    return TAKE_FD(reply.fd[0]);
}

int network_socket(struct broker *broker, int family)
{
    AUTO_BUF struct buf request = {0};
    record_add(&request, "socket", "i", family == AF_INET6 ? 6 : 4);
    return ask_usher(broker, &request, family);
}

int network_relay(struct broker *broker, const char *path)
{
    AUTO_FREE char *relay = mask_relay_path(path);
    AUTO_BUF struct buf request = {0};
    record_add(&request, "listen", "s", relay);
    return ask_usher(broker, &request, AF_UNIX);
}

int network_listen(struct broker *broker, int *port)
{
    AUTO_CLOSE int fd = network_socket(broker, AF_INET);
    TRY(fd);
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;
    if (bind(fd, (struct sockaddr *)&address, size) < 0 || listen(fd, SOMAXCONN) < 0 ||
        getsockname(fd, (struct sockaddr *)&address, &size) < 0)
        return fail(errno, "cannot listen in the network of %s: %m", broker->account.name);
    *port = ntohs(address.sin_port);
    return TAKE_FD(fd);
}
