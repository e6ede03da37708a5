#include "broker/net/publish.h"

#include "base/error.h"
#include "broker/net/network.h"
#include "broker/net/stream.h"
#include "policy/hosts.h"
#include "policy/profile.h"

#include <string.h>

static struct sockaddr_in loopback_at(int port)
{
    return (struct sockaddr_in){.sin_family = AF_INET,
                                .sin_port = htons((uint16_t)port),
                                .sin_addr = {htonl(INADDR_LOOPBACK)}};
}

static int connect_inside(struct broker *broker, const struct sockaddr *address, socklen_t size)
{
    AUTO_CLOSE int fd = network_socket(broker, address->sa_family);
    TRY(fd);
    TRY(stream_connect(fd, address, size, stream_deadline(STREAM_PATIENCE)));
    return TAKE_FD(fd);
}

static void serve(const struct stream_service *service, int client)
{
    struct broker *broker = service->broker;
    const struct sockaddr_in v4 = loopback_at(service->port);
    /* A server that was told "localhost" may have only this one. */
    const struct sockaddr_in6 v6 = {
        .sin6_family = AF_INET6, .sin6_port = v4.sin_port, .sin6_addr = IN6ADDR_LOOPBACK_INIT};
    /* A browser carries out whatever a page tells it to, so a narrowing holds here too. */
    if (!network_track(broker, client, "localhost", service->port))
        return;
    AUTO_CLOSE int server = connect_inside(broker, (const struct sockaddr *)&v4, sizeof v4);
    if (server < 0)
        server = connect_inside(broker, (const struct sockaddr *)&v6, sizeof v6);
    if (server >= 0)
        stream_join(client, server, -1);
    network_untrack(broker, client);
}

static int publish(struct broker *broker, int outer, int inner)
{
    const struct sockaddr_in address = loopback_at(outer);
    AUTO_CLOSE int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) < 0 ||
        bind(fd, (const struct sockaddr *)&address, sizeof address) < 0 ||
        listen(fd, SOMAXCONN) < 0)
        return fail(errno, "cannot publish port %d: %m (choose another: --publish OTHER:%d)", outer,
                    inner);
    return stream_serve(
        &(struct stream_service){broker, TAKE_FD(fd), inner, serve, MOST_STREAMS, ""});
}

int publish_start(struct broker *broker, struct strings *variables)
{
    (void)variables;
    if (!broker->plan.own_network || broker->parent)
        return 0;
    CLEANUP(strings_free) struct strings words = {0};
    CLEANUP(strings_free) struct strings done = {0};
    for (size_t i = 0; i < broker->terms.count; i++) {
        const struct term *term = &broker->terms.item[i];
        if (strcmp(term->section, "network") == 0 && strcmp(term->key, "publish") == 0)
            split_words(term->value, &words);
    }
    for (size_t i = 0; i < words.count; i++) {
        int outer, inner;
        TRY(hosts_parse_publish(words.item[i], &outer, &inner));
        AUTO_FREE char *pair = xprintf("%d:%d", outer, inner);
        if (!strings_has(&done, pair))
            TRY(publish(broker, outer, inner));
        strings_add(&done, pair);
    }
    return 0;
}
