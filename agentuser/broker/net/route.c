#include "broker/net/route.h"

#include "base/error.h"
#include "broker/net/network.h"
#include "broker/net/stream.h"

#include <netdb.h>
#include <string.h>

/* An address that leads nowhere must not long hold up the next. */
enum { SHORT_PATIENCE = 4, MOST_ADDRESSES = 16 };

static void addresses_free(struct addrinfo **list)
{
    if (*list)
        freeaddrinfo(*list);
}
#define AUTO_ADDRESSES CLEANUP(addresses_free)

static int resolve(const struct endpoint *at, struct addrinfo **ret)
{
    const struct addrinfo hints = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV};
    AUTO_FREE char *port = xprintf("%d", at->port);
    const int error = getaddrinfo(at->host, port, &hints, ret);
    return error ? fail(EHOSTUNREACH, "cannot resolve %s: %s", at->host, gai_strerror(error)) : 0;
}

static bool may_use(struct broker *broker, const struct endpoint *to,
                    const struct addrinfo *address)
{
    char text[NI_MAXHOST] = "";
    getnameinfo(address->ai_addr, address->ai_addrlen, text, sizeof text, NULL, 0, NI_NUMERICHOST);
    return network_may_use(broker, to->host, text, to->port);
}

/* With no `judge`, every address will do. */
static int dial(struct broker *judge, const struct endpoint *to)
{
    AUTO_ADDRESSES struct addrinfo *all = NULL;
    TRY(resolve(to, &all));
    int error = -EACCES, tried = 0;
    for (const struct addrinfo *it = all; it && tried++ < MOST_ADDRESSES; it = it->ai_next) {
        if (judge && !may_use(judge, to, it))
            continue;
        AUTO_CLOSE int fd = or_errno(socket(it->ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0));
        error =
            fd < 0
                ? fd
                : stream_connect(fd, it->ai_addr, it->ai_addrlen,
                                 stream_deadline(it->ai_next ? SHORT_PATIENCE : STREAM_PATIENCE));
        if (error == 0)
            return TAKE_FD(fd);
        fail_with(error, "cannot connect to %s at port %d: %m", to->host, to->port);
    }
    return negative(error);
}

static const char *first_set(const char *one, const char *other)
{
    const char *value = getenv(one);
    value = value && *value ? value : getenv(other);
    return value && *value ? value : NULL;
}

static const char *upstream_for(const struct proxy_request *request)
{
    const char *exempt = first_set("no_proxy", "NO_PROXY");
    const char *url = request->tunnel || request->secure ? first_set("https_proxy", "HTTPS_PROXY")
                                                         : first_set("http_proxy", "HTTP_PROXY");
    if (upstream_exempts("localhost", &request->to) ||
        (exempt && upstream_exempts(exempt, &request->to)))
        return NULL;
    return url ? url : first_set("all_proxy", "ALL_PROXY");
}

/* Behind a proxy, a name often has no address here. If it has, the proxy may choose any. */
static int dial_upstream(struct route *route, const char *url, const struct endpoint *to)
{
    AUTO_ADDRESSES struct addrinfo *all = NULL;
    if (!route->by && resolve(to, &all) == 0)
        for (const struct addrinfo *it = all; it; it = it->ai_next)
            if (!may_use(route->broker, to, it))
                return -EACCES;
    struct endpoint proxy;
    TRY(upstream_parse(url, &proxy, &route->login));
    const int fd = dial(NULL, &proxy);
    return fd < 0 ? fail(EHOSTUNREACH, "the user's own proxy fails: %s", failure()) : fd;
}

static int open_tunnel(struct route *route, const struct endpoint *to)
{
    AUTO_FREE char *name = endpoint_text(to->host, to->port);
    AUTO_FREE char *head = xprintf("CONNECT %s HTTP/1.1\r\nHost: %s\r\n%s\r\n", name, name,
                                   route->login.size ? route->login.data : "");
    AUTO_BUF struct buf in = {0};
    const int64_t deadline = stream_deadline(STREAM_PATIENCE);
    int used = stream_write(route->fd, head, strlen(head)), status = 0;
    while (used == 0 && (used = stream_read(route->fd, &in, deadline)) >= 0)
        used = http_parse_status(in.data, in.size, &status);
    if (used < 0)
        return fail(EHOSTUNREACH, "the user's own proxy gave no answer for %s", name);
    if (status == 407 && route->by)
        return fail(EHOSTUNREACH, "the user's own proxy refused the password (if it takes no Basic "
                                  "authentication, run with --env https_proxy)");
    if (status / 100 != 2)
        return fail(EHOSTUNREACH, "the user's own proxy answered %d for %s", status, name);
    buf_add(&route->early, in.data + used, in.size - (size_t)used);
    return 0;
}

/* A proxy would take what follows a request of unknown length for a new one, to any host. And
 * TRACE and OPTIONS may echo the password. */
static bool needs_tunnel(const struct proxy_request *request)
{
    return request->tunnel || request->secure || request->body < 0 ||
           strcasecmp(request->method, "TRACE") == 0 ||
           strcasestr(request->fields.data, "\nMax-Forwards:");
}

int route_open(struct route *route, const struct proxy_request *request)
{
    const struct endpoint *to = &request->to;
    if (hosts_children_only(&route->broker->terms))
        return fail(EACCES,
                    "%s was refused: this context's hosts are for its children (try "
                    "agentuser run --net)",
                    to->host);
    if (!network_may_reach(route->broker, to->host, to->port))
        return -EACCES;
    const char *upstream = route->by ? route->by : upstream_for(request);
    TRY(route->fd = upstream ? dial_upstream(route, upstream, to) : dial(route->broker, to));
    if (!network_track(route->broker, route->fd, to->host, to->port))
        return fail(EACCES, "%s was refused: the network has just narrowed", to->host);
    route->to_proxy = upstream && !needs_tunnel(request);
    return upstream && !route->to_proxy ? open_tunnel(route, to) : 0;
}

void route_close(struct route *route)
{
    network_untrack(route->broker, route->fd);
    close_at(&route->fd);
    buf_free(&route->login);
    buf_free(&route->early);
}
