#include "broker/net/forwards.h"

#include "base/error.h"
#include "base/file.h"
#include "base/path.h"
#include "broker/ask/questions.h"
#include "broker/net/loopback.h"
#include "broker/net/network.h"
#include "broker/net/stream.h"
#include "policy/services.h"

#include <fcntl.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/un.h>

/* Like its broker, it is never freed. */
struct forward {
    const char *name, *path; /* the path is NULL for a port */
    _Atomic bool logged, cut_off;
};

/* No symlink is followed: the agent may be able to make one on the way. */
static int connect_socket(const char *path)
{
    AUTO_CLOSE int file = path_open(AT_FDCWD, path, O_PATH);
    TRY(file);
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    snprintf(address.sun_path, sizeof address.sun_path, "%s", FD_NAME(file));
    AUTO_CLOSE int fd = or_errno(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
    TRY(fd);
    /* Only a blocking connect waits for room in the server's queue. */
    const struct timeval patience = {.tv_sec = STREAM_PATIENCE};
    TRY(or_errno(setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience)));
    TRY(or_errno(connect(fd, (const struct sockaddr *)&address, sizeof address)));
    TRY(or_errno(fcntl(fd, F_SETFL, O_NONBLOCK)));
    return TAKE_FD(fd);
}

static bool permit(struct broker *broker, struct forward *forward)
{
    const enum ruling ruling = services_ruling(&broker->terms, forward->name);
    /* The audit trail takes only so many rulings, and is to have room for the others. */
    if (ruling == RULING_ALLOW && atomic_exchange(&forward->logged, true))
        return true;
    const struct term *line = services_find(&broker->terms, forward->name);
    const struct question question = {"service", forward->name, NULL, NULL};
    if (line && question_settle(broker, ruling, line->origin, &question))
        return true;
    broker_note(broker, "%s: you did not allow a connection", forward->name);
    return false;
}

static void note_cut(struct broker *broker, struct forward *forward)
{
    if (broker->ended || atomic_exchange(&forward->cut_off, true))
        return;
    broker_audit(broker, "deny", forward->name, "service: the network has narrowed");
    broker_note(
        broker,
        "%s was closed when the network narrowed (to keep it, add localhost to after-sensitive)",
        forward->name);
}

static void serve(const struct stream_service *service, int client)
{
    struct broker *broker = service->broker;
    struct forward *forward = service->data;
    /* A service can pass on what it is told, so a narrowing holds here too. It shuts the agent's
     * side, also during a question. */
    if (!network_track(broker, client, "localhost", service->port)) {
        note_cut(broker, forward);
        return;
    }
    if (permit(broker, forward)) {
        AUTO_CLOSE int server =
            forward->path ? connect_socket(forward->path) : loopback_connect(NULL, service->port);
        if (server < 0)
            broker_note(broker, "%s: cannot connect to it: %s", forward->name, strerror(-server));
        else if (network_track(broker, server, "localhost", service->port))
            stream_join(client, server, -1);
        network_untrack(broker, server);
    }
    network_untrack(broker, client);
}

/* Takes the listener, or passes on its failure. */
static int start(struct broker *broker, struct forward *forward, int listener, int port)
{
    TRY(listener);
    return stream_serve(
        &(struct stream_service){broker, listener, port, serve, MOST_STREAMS, "", forward});
}

static int start_port(struct broker *broker, struct forward *forward, int port)
{
    TRY(start(broker, forward, loopback_listen(broker, AF_INET, port), port));
    /* A client may take "localhost" for this one. Not every kernel has it. */
    const int listener = loopback_listen(broker, AF_INET6, port);
    return listener < 0 ? 0 : start(broker, forward, listener, port);
}

int forwards_start(struct broker *broker, struct strings *variables)
{
    (void)variables;
    for (size_t i = 0; i < broker->plan.services.count; i++) {
        const char *name = broker->plan.services.item[i];
        const char *address = service_argument(name, "forward");
        /* In a shared network the port is in reach already. */
        if (!address || (*address != '/' && !broker->plan.own_network))
            continue;
        struct forward *forward = xcalloc(1, sizeof *forward);
        *forward = (struct forward){.name = name, .path = *address == '/' ? address : NULL};
        TRY(forward->path ? start(broker, forward, network_relay(broker, address), 0)
                          : start_port(broker, forward, (int)strtol(address, NULL, 10)));
    }
    return 0;
}
