#include "broker/keys/credentials.h"

#include "base/error.h"
#include "base/file.h"
#include "base/text.h"
#include "broker/ask/questions.h"
#include "broker/keys/forward.h"
#include "broker/keys/key.h"
#include "broker/net/network.h"
#include "broker/net/stream.h"
#include "broker/placeholder.h"
#include "policy/hosts.h"

#include <fcntl.h>
#include <netinet/tcp.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

enum { MOST_CLIENTS = 128, FIRST_SECONDS = 10, IDLE_SECONDS = 300 };

struct held_key {
    const struct credential *line; /* this context's */
    struct passage passage;        /* under the definition of the first context */
};

/* Like its broker, it is never freed. */
struct keyring {
    struct credentials lines;
    struct held_key keys[MOST_CREDENTIALS];
    size_t count;
    _Atomic bool logged[MOST_CREDENTIALS];
};

/* Only a scheme may go with it: padding could make a server quote the key piece by piece. */
static bool carries(const struct http_header *header, const struct passage *passage)
{
    static const char *const names[] = {"authorization", "x-api-key", "x-goog-api-key", "api-key"};
    static const char *const schemes[] = {"",        "Bearer ",  "Token ", "Basic ",
                                          "ApiKey ", "Api-Key ", "Key ",   "Bot "};
    const char *own = passage->credential->header;
    bool named = own && strcasecmp(header->name, own) == 0;
    for (size_t i = 0; i < COUNT(names); i++)
        named |= strcasecmp(header->name, names[i]) == 0;
    for (size_t i = 0; named && i < COUNT(schemes); i++)
        if (strncasecmp(header->value, schemes[i], strlen(schemes[i])) == 0 &&
            placeholder_is(header->value + strlen(schemes[i]), passage->placeholder))
            return true;
    return false;
}

static const struct held_key *identify(const struct keyring *ring,
                                       const struct http_request *request, struct passage *ret)
{
    for (size_t i = 0; i < request->header_count; i++) {
        for (const struct held_key *key = ring->keys; key < ring->keys + ring->count; key++) {
            if (carries(&request->header[i], &key->passage)) {
                *ret = key->passage;
                ret->carrier = &request->header[i];
                return key;
            }
        }
    }
    return NULL;
}

/* The origin of a `deny` line that rules this host, or NULL. A host that is merely not among the
 * allowed ones is open to its credential. */
static char *find_denial(const struct terms *terms, const struct credential *credential)
{
    AUTO_TERMS struct terms denials = {0};
    for (const struct term *it = terms->item; it < terms->item + terms->count; it++)
        if (ruling_parse(it->key) == RULING_DENY)
            terms_add(&denials, it->section, it->key, it->value, it->origin);
    const char *rule = hosts_judge(&denials, credential->host, (int)credential->port).rule;
    return rule && hosts_judge(terms, credential->host, (int)credential->port).ruling == RULING_DENY
               ? xstrdup(rule)
               : NULL;
}

static int check_host(struct broker *broker, const struct credential *credential)
{
    for (const struct broker *it = broker; it; it = it->parent) {
        AUTO_FREE char *rule = find_denial(&it->terms, credential);
        if (rule)
            return fail(EPERM, "%s is denied by %s", credential->host, rule);
    }
    /* Tracking shuts a refused socket down, and the agent's own has yet to hear why. */
    AUTO_CLOSE int probe = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    const bool open =
        probe >= 0 && network_track(broker, probe, credential->host, (int)credential->port);
    network_untrack(broker, probe);
    return open ? 0 : fail(EPERM, "the network has narrowed, and leaves out %s", credential->host);
}

static int check_request(const struct http_request *request, const struct credential *credential)
{
    static const char *const methods[] = {"TRACE", "TRACK", "CONNECT"};
    for (size_t i = 0; i < COUNT(methods); i++)
        if (strcmp(request->method, methods[i]) == 0)
            return fail(EPERM, "%s is not forwarded", methods[i]);
    if (!url_path_is_below(credential->prefix, request->target))
        return fail(EPERM, "it is only for paths below %s%s/, with no \"..\"", credential->site,
                    credential->prefix);
    return 0;
}

static int permit(struct broker *broker, const struct held_key *key,
                  const struct http_request *request)
{
    const struct credential *credential = key->passage.credential;
    if (check_request(request, credential) < 0 || check_host(broker, credential) < 0) {
        broker_audit(broker, "deny", credential->variable, "credential: %s", failure());
        broker_note(broker, "refused a use of %s: %s", credential->variable, failure());
        return fail(EPERM, "cannot use %s: %s", credential->variable, failure());
    }
    /* The audit trail takes only so many rulings, and is to have room for the others. */
    _Atomic bool *logged = &broker->keyring->logged[key - broker->keyring->keys];
    if (key->line->ruling == RULING_ALLOW && atomic_exchange(logged, true))
        return 0;
    AUTO_FREE char *act = xprintf("send to %s%s", credential->site, credential->prefix);
    const struct question question = {
        .topic = "credential", .subject = credential->variable, .act = act};
    return question_settle(broker, key->line->ruling, key->line->rule, &question)
               ? 0
               : fail(EPERM, "the user did not allow the use of %s", credential->variable);
}

/* 1, or 0 if the client is gone or too slow. Fails with a message. */
static int read_head(struct http_client *client, int seconds, struct http_request *ret)
{
    const int64_t deadline = time_steady() + seconds * NANOSECONDS;
    int got;
    while ((got = http_take_head(&client->in, ret)) == 0)
        if (time_steady() > deadline || !client_read(client, 1000))
            break;
    return got;
}

/* Whether another request may follow. */
static bool serve_request(struct broker *broker, struct http_client *client, int patience)
{
    AUTO_HTTP_REQUEST struct http_request request = {0};
    const int got = read_head(client, patience, &request);
    if (got < 0)
        client_refuse(client, got == -E2BIG ? 431 : 400, failure());
    if (got <= 0)
        return false;
    /* On this status alone Codex turns to plain HTTP at once. Any other upgrade is only an offer.
     */
    const char *upgrade = http_header(&request, "upgrade");
    if (upgrade && strcasestr(upgrade, "websocket")) {
        client_refuse(client, 426, "a WebSocket is not forwarded (use plain HTTP)");
        return false;
    }
    struct passage passage;
    const struct held_key *key = identify(broker->keyring, &request, &passage);
    if (!key) {
        client_refuse(client, 401,
                      "no header holds a placeholder (send the credential's variable "
                      "as Authorization: Bearer, or as x-api-key)");
        return false;
    }
    if (permit(broker, key, &request) < 0) {
        client_refuse(client, 403, failure());
        return false;
    }
    /* A narrowing cuts the agent's side, so nothing that it sends later can leave. */
    const struct credential *credential = passage.credential;
    int result = 0;
    if (network_track(broker, client->fd, credential->host, (int)credential->port))
        result = forward(client, &request, &passage);
    network_untrack(broker, client->fd);
    if (result < 0)
        broker_note(broker, "%s", failure());
    return result > 0;
}

static void serve(const struct stream_service *service, int fd)
{
    struct http_client client = {.fd = fd};
    const struct timeval patience = {.tv_sec = IDLE_SECONDS};
    if (fcntl(fd, F_SETFL, 0) < 0) /* Here a write waits. */
        return;
    setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience);
    for (int seconds = FIRST_SECONDS; serve_request(service->broker, &client, seconds);)
        seconds = IDLE_SECONDS;
    client_finish(&client);
}

static int inherit(const struct keyring *parents, const char *variable, struct passage *ret)
{
    for (size_t i = 0; parents && i < parents->count; i++) {
        if (strcmp(parents->keys[i].line->variable, variable) == 0) {
            *ret = parents->keys[i].passage;
            return 0;
        }
    }
    return fail(ENOKEY, "the parent has no such key");
}

enum { LARGEST_CA = 4 << 20 };

static int fetch(const struct plan *plan, const struct credential *line, struct passage *ret)
{
    AUTO_USER_DIRS struct user_dirs user = {0};
    AUTO_FREE char *key = NULL;
    TRY(user_dirs_find(&user));
    TRY(key_fetch(&user, plan, line, &key));
    if (line->ca) {
        AUTO_FOUND struct found found = user_dirs_resolve(&user, "/", line->ca);
        /* Read now, since a later grant may let the agent write it. */
        AUTO_BUF struct buf text = {0};
        int result = found.error ? found.error : read_file(AT_FDCWD, found.path, LARGEST_CA, &text);
        if (result < 0)
            return fail(result, "ca=%s: %m", line->ca);
        ret->ca = xstrdup(text.size ? text.data : "\n");
    }
    ret->credential = line;
    ret->key = TAKE_PTR(key);
    return 0;
}

static int hold(struct broker *broker, struct keyring *ring, const struct credential *line)
{
    struct held_key *key = &ring->keys[ring->count];
    const int result = broker->parent
                           ? inherit(broker->parent->keyring, line->variable, &key->passage)
                           : fetch(&broker->plan, line, &key->passage);
    if (result == -ENOKEY && line->optional)
        return 0;
    if (result < 0)
        return fail(result, "%s: cannot get the key of %s: %s", line->rule, line->variable,
                    failure());
    char *placeholder = NULL;
    TRY(placeholder_make(&placeholder));
    key->passage.placeholder = placeholder;
    key->line = line;
    ring->count++;
    return 0;
}

int credentials_start(struct broker *broker, struct strings *variables)
{
    struct keyring *ring = broker->keyring = xcalloc(1, sizeof *ring);
    TRY(credentials_read(&broker->terms, &ring->lines));
    for (size_t i = 0; i < ring->lines.count; i++)
        TRY(hold(broker, ring, &ring->lines.item[i]));
    if (!ring->count)
        return 0;
    int port = 0;
    const int listener = network_listen(broker, &port);
    TRY(listener);
    for (const struct held_key *key = ring->keys; key < ring->keys + ring->count; key++) {
        AUTO_FREE char *own = xprintf("%s=%s", key->line->variable, key->passage.placeholder);
        AUTO_FREE char *base =
            xprintf("%s=http://127.0.0.1:%d%s", key->line->base, port, key->line->prefix);
        strings_add(variables, own);
        strings_add(variables, base);
    }
    return stream_serve(
        &(struct stream_service){broker, listener, port, serve, MOST_CLIENTS, STREAM_BUSY, NULL});
}
