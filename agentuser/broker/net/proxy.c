#include "broker/net/proxy.h"

#include "base/error.h"
#include "base/text.h"
#include "broker/net/network.h"
#include "broker/net/route.h"
#include "broker/net/stream.h"
#include "broker/net/tls.h"
#include "broker/placeholder.h"
#include "survey/proxies.h"

#include <string.h>

#define ESTABLISHED "HTTP/1.1 200 Connection established\r\n\r\n"
#define CHALLENGE                                                                                  \
    "HTTP/1.1 407 Proxy Authentication Required\r\n"                                               \
    "Proxy-Authenticate: Basic realm=\"agentuser\"\r\n"                                            \
    "Content-Length: 0\r\nConnection: close\r\n\r\n"

enum { SOCKS_DONE, SOCKS_REFUSED = 2, SOCKS_UNREACHABLE = 4, SOCKS_UNSUPPORTED = 7 };
enum { SOCKS_NO_METHOD = 0xff, LINGER_SECONDS = 1 };

struct visit {
    int client;
    bool socks;
    struct buf in;
    size_t used; /* of `in` */
    int64_t deadline;
};

/* Like its broker, it is never freed. */
struct stand_in {
    const char *url; /* of the user's proxy */
    char *login;     /* what a client must send, in base64 */
};

static void visit_free(struct visit *visit)
{
    buf_free(&visit->in);
}

typedef int parser(const char *bytes, size_t size, struct proxy_request *ret);

static int hear(struct visit *visit, parser *parse, struct proxy_request *ret)
{
    int used;
    while ((used = parse(visit->in.data + visit->used, visit->in.size - visit->used, ret)) == 0) {
        const int result = stream_read(visit->client, &visit->in, visit->deadline);
        if (result < 0)
            return fail(EBADMSG, "the request did not arrive whole within %d seconds",
                        STREAM_PATIENCE);
    }
    TRY(used);
    visit->used += (size_t)used;
    return 0;
}

static int parse_greeting(const char *bytes, size_t size, struct proxy_request *ret)
{
    (void)ret;
    return socks_parse_greeting(bytes, size);
}

static int answer_socks(int client, uint8_t code)
{
    const uint8_t reply[10] = {SOCKS_VERSION, code, 0, 1};
    return stream_write(client, reply, sizeof reply);
}

/* Many clients show only the status of a refused CONNECT, so the reason is in that line too. */
static void refuse_http(int client, int error)
{
    const int status = error == -EACCES                        ? 403
                       : error == -E2BIG                       ? 431
                       : error == -EBADMSG || error == -EINVAL ? 400
                                                               : 502;
    AUTO_FREE char *why = text_escape(failure());
    AUTO_FREE char *reply =
        xprintf("HTTP/1.1 %d agentuser: %s\r\nContent-Type: text/plain; charset=utf-8\r\n"
                "Content-Length: %zu\r\nConnection: close\r\n\r\nagentuser: %s\n",
                status, why, strlen("agentuser: \n") + strlen(why), why);
    stream_write(client, reply, strlen(reply));
}

static void refuse(struct visit *visit, int error)
{
    if (error == -ENOKEY)
        stream_write(visit->client, CHALLENGE, strlen(CHALLENGE));
    else if (!visit->socks)
        refuse_http(visit->client, error);
    else
        answer_socks(visit->client, error == -EACCES    ? SOCKS_REFUSED
                                    : error == -EBADMSG ? SOCKS_UNSUPPORTED
                                                        : SOCKS_UNREACHABLE);
    /* To close with a body unread would reset the connection, and lose the answer. */
    shutdown(visit->client, SHUT_WR);
    const int64_t deadline = stream_deadline(LINGER_SECONDS);
    while (stream_read(visit->client, &visit->in, deadline) >= 0)
        buf_cut(&visit->in, 0);
}

static void add_head(struct buf *out, const struct route *route,
                     const struct proxy_request *request)
{
    buf_printf(out, "%s %s%s%s %s\r\n%s%s", request->method, route->to_proxy ? "http://" : "",
               route->to_proxy ? request->authority : "", request->path, request->version,
               route->to_proxy && route->login.size ? route->login.data : "", request->fields.data);
}

static int relay(const struct visit *visit, const struct route *route, const struct tls *tls,
                 const struct proxy_request *request)
{
    const int64_t limit = request->tunnel ? -1 : request->body;
    size_t early = visit->in.size - visit->used;
    early = limit >= 0 && (int64_t)early > limit ? (size_t)limit : early;
    const int64_t rest = limit < 0 ? -1 : limit - (int64_t)early;
    AUTO_BUF struct buf out = {0};
    if (request->tunnel)
        TRY(visit->socks ? answer_socks(visit->client, SOCKS_DONE)
                         : stream_write(visit->client, ESTABLISHED, strlen(ESTABLISHED)));
    else
        add_head(&out, route, request);
    buf_add(&out, visit->in.data + visit->used, early);
    if (request->secure) {
        tls_join(tls, visit->client, &out, rest);
        return 0;
    }
    TRY(stream_write(route->fd, out.data, out.size));
    TRY(stream_write(visit->client, route->early.data, route->early.size));
    stream_join(visit->client, route->fd, rest);
    return 0;
}

static bool greet_socks(struct visit *visit)
{
    const bool agreed = hear(visit, parse_greeting, NULL) == 0;
    const uint8_t reply[] = {SOCKS_VERSION, agreed ? 0 : SOCKS_NO_METHOD};
    return stream_write(visit->client, reply, sizeof reply) == 0 && agreed;
}

/* The word after the scheme in a head's Proxy-Authorization, to be freed. */
static char *login_in(const char *head)
{
    const char *at = strcasestr(head, "Proxy-Authorization:");
    at = at ? strcasestr(at, "Basic ") : NULL;
    at = at ? at + strlen("Basic ") : "";
    return xmemdup(at, strcspn(at, " \t\r\n"));
}

static int check_login(const struct visit *visit, const struct stand_in *stand_in)
{
    AUTO_FREE char *head = xmemdup(visit->in.data, visit->used);
    AUTO_FREE char *given = login_in(head);
    return placeholder_is(given, stand_in->login) ? 0 : -ENOKEY;
}

static void serve(const struct stream_service *service, int client)
{
    CLEANUP(visit_free) struct visit visit = {client, .deadline = stream_deadline(STREAM_PATIENCE)};
    AUTO_PROXY_REQUEST struct proxy_request request = {0};
    const struct stand_in *stand_in = service->data;
    CLEANUP(route_close)
    struct route route = {service->broker, .fd = -1, .by = stand_in ? stand_in->url : NULL};
    CLEANUP(tls_close) struct tls tls = {0};
    if (stream_read(client, &visit.in, visit.deadline) <= 0 || !visit.in.data)
        return;
    visit.socks = !stand_in && *visit.in.data == SOCKS_VERSION;
    if (visit.socks && !greet_socks(&visit))
        return;
    int result = hear(&visit, visit.socks ? socks_parse_request : http_parse_request, &request);
    if (result >= 0 && stand_in)
        result = check_login(&visit, stand_in);
    result = result < 0 ? result : route_open(&route, &request);
    if (result >= 0 && request.secure)
        result = tls_open(&tls, route.fd, &request.to);
    if (result < 0)
        refuse(&visit, result);
    else
        relay(&visit, &route, &tls, &request);
}

static int stand_in_for(struct broker *broker, const char *name, struct strings *variables)
{
    AUTO_FREE char *placeholder = NULL;
    AUTO_BUF struct buf field = {0};
    struct endpoint unused;
    int port = 0;
    TRY(placeholder_make(&placeholder));
    AUTO_CLOSE int listener = network_listen(broker, &port);
    TRY(listener);
    AUTO_FREE char *entry = xprintf("%s=http://agent:%s@127.0.0.1:%d", name, placeholder, port);
    TRY(upstream_parse(entry + strlen(name) + 1, &unused, &field));
    strings_add(variables, entry);
    struct stand_in *stand_in = xcalloc(1, sizeof *stand_in);
    *stand_in = (struct stand_in){getenv(name) ?: "", login_in(field.data)};
    return stream_serve(&(struct stream_service){broker, TAKE_FD(listener), port, serve,
                                                 MOST_STREAMS, STREAM_BUSY, stand_in});
}

static int start_stand_ins(struct broker *broker, struct strings *variables)
{
    for (size_t i = 0; i < broker->terms.count; i++)
        if (strcmp(broker->terms.item[i].section, PROXY_TERMS) == 0)
            TRY(stand_in_for(broker, broker->terms.item[i].value, variables));
    return 0;
}

int proxy_start(struct broker *broker, struct strings *variables)
{
    static const char *const names[] = {"http_proxy", "https_proxy", "all_proxy",
                                        "HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY"};
    if (!broker->plan.own_network)
        return start_stand_ins(broker, variables);
    int port = 0;
    const int listener = network_listen(broker, &port);
    TRY(listener);
    for (size_t i = 0; i < COUNT(names); i++) {
        AUTO_FREE char *entry = xprintf("%s=http://127.0.0.1:%d", names[i], port);
        strings_add(variables, entry);
    }
    strings_add(variables, "no_proxy=localhost,127.0.0.1,::1");
    strings_add(variables, "NO_PROXY=localhost,127.0.0.1,::1");
    strings_add(variables, "NODE_USE_ENV_PROXY=1");
    return stream_serve(
        &(struct stream_service){broker, listener, port, serve, MOST_STREAMS, STREAM_BUSY, NULL});
}
