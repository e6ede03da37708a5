#include "broker/dispatch.h"

#include "base/error.h"
#include "broker/ask/asker.h"
#include "broker/ask/questions.h"
#include "broker/ask/warden_link.h"
#include "broker/children.h"
#include "broker/keys/credentials.h"
#include "broker/net/authorities.h"
#include "broker/net/forwards.h"
#include "broker/net/network.h"
#include "broker/net/proxy.h"
#include "broker/net/publish.h"
#include "broker/net/stream.h"
#include "broker/paths.h"
#include "broker/provenance.h"
#include "broker/run/commands.h"
#include "broker/run/git_start.h"
#include "broker/run/inspect.h"
#include "broker/run/sign.h"
#include "history/archive.h"

#include <stdatomic.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

enum { MOST_CONNECTIONS = 64 };

static int serve_child(struct broker *broker, int connection, struct message *request)
{
    static const struct child_services own = {broker_start, broker_stop};
    return children_serve(broker, connection, request, &own);
}

/* All that an agent can ask for. `serve` fails with a message, and may send parts of an answer. */
static const struct {
    const char *key;
    int (*serve)(struct broker *broker, int connection, struct message *request);
} requests[] = {
    {"host", network_serve_host},   {"exec", warden_link_serve_exec},
    {"command", commands_serve},    {"child", serve_child},
    {"path", paths_serve},          {"inspect", inspect_serve},
    {"rules", inspect_serve_rules}, {"sign", sign_serve},
};

/* What runs beside the requests, in order. Either function may be NULL. */
static const struct {
    int (*start)(struct broker *broker, struct strings *variables);
    void (*stop)(struct broker *broker);
} services[] = {
    {authorities_start, NULL},
    {warden_link_start, NULL},
    {proxy_start, stream_stop},
    {publish_start, NULL},
    {forwards_start, NULL},
    {credentials_start, NULL},
    {asker_start, NULL},
    {provenance_start, provenance_stop},
    {git_start_read, NULL},
    {NULL, children_stop}, /* last, so that children are gone before the rest stops */
};

struct visitor {
    struct broker *broker;
    int connection;
    bool is_agent;
};

/* Returns the new number of the agent's connections. */
static unsigned count_connection(struct broker *broker, int change)
{
    pthread_mutex_lock(&broker->lock);
    unsigned count = broker->connections += (unsigned)change;
    pthread_mutex_unlock(&broker->lock);
    return count;
}

static int serve_agent(struct broker *broker, int connection)
{
    AUTO_MESSAGE struct message request = {0};
    if (channel_receive(connection, &request) <= 0)
        return fail(EBADMSG, "that is no request");
    for (size_t i = 0; i < COUNT(requests); i++)
        if (record_is(&request.record, requests[i].key))
            return requests[i].serve(broker, connection, &request);
    return fail(EINVAL, "the broker knows no request \"%.64s\"", request.record.key);
}

static void *serve_visitor(void *data)
{
    AUTO_FREE struct visitor *visitor = data;
    AUTO_CLOSE int connection = visitor->connection;
    if (visitor->is_agent) {
        broker_reply(connection, serve_agent(visitor->broker, connection));
        count_connection(visitor->broker, -1);
    } else {
        questions_serve(connection);
    }
    return NULL;
}

static int admit(struct broker *broker, int connection)
{
    uid_t peer;
    if (channel_peer(connection, &peer) < 0 ||
        (peer != broker->account.uid && peer != getuid() && peer != 0))
        return fail(EPERM, "this context is another user's");
    const bool is_agent = peer == broker->account.uid;
    struct visitor *visitor = xcalloc(1, sizeof *visitor);
    *visitor = (struct visitor){broker, connection, is_agent};
    int result =
        count_connection(broker, is_agent) > MOST_CONNECTIONS && is_agent
            ? fail(EBUSY, "%d requests are under way already (try again)", MOST_CONNECTIONS)
            : broker_thread(serve_visitor, visitor);
    if (result < 0) {
        count_connection(broker, -is_agent);
        free(visitor);
    }
    return result;
}

static void accept_visitors(struct broker *broker, int listener)
{
    while (!broker->ended) {
        int connection = accept4(listener, NULL, NULL, SOCK_CLOEXEC);
        int result = connection < 0 ? 0 : admit(broker, connection);
        if (result < 0) {
            broker_reply(connection, result);
            close(connection);
        }
        if (connection < 0 && !broker->ended)
            usleep(10000); /* We are out of descriptors, for now. */
    }
}

int broker_start(struct broker *broker, struct strings *variables)
{
    for (size_t i = 0; i < broker->terms.count; i++) {
        const struct term *term = &broker->terms.item[i];
        /* A credential's line may hold a command's arguments, so only its first word is logged. */
        int shown =
            strcmp(term->section, "credentials") == 0 ? (int)strcspn(term->value, " \t") : 512;
        broker_audit(broker, "rule", term->section, "%s = %.*s", term->key, shown, term->value);
    }
    for (size_t i = 0; i < COUNT(services); i++)
        if (services[i].start)
            TRY(services[i].start(broker, variables));
    if (broker->parent || broker->plan.detached)
        broker->follower = archive_follow(broker->plan.store);
    return broker_hear(broker, broker->listener, accept_visitors);
}

void broker_stop(struct broker *broker)
{
    if (atomic_exchange(&broker->ended, true))
        return;
    shutdown(broker->listener, SHUT_RDWR);
    questions_cancel(broker);
    commands_stop(broker);
    network_stop(broker);
    for (size_t i = COUNT(services); i-- > 0;)
        if (services[i].stop)
            services[i].stop(broker);
    archive_stop(&broker->follower);
    close_at(&broker->listener);
    close_at(&broker->warden);
    close_at(&broker->gate);
    pthread_mutex_lock(&broker->keeper_lock);
    close_at(&broker->keeper);
    pthread_mutex_unlock(&broker->keeper_lock);
}
