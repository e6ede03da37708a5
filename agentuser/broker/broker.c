#include "broker/broker.h"

#include "base/error.h"
#include "broker/asker.h"
#include "broker/changes.h"
#include "broker/children.h"
#include "broker/commands.h"
#include "broker/credentials.h"
#include "broker/network.h"
#include "broker/paths.h"
#include "broker/provenance.h"
#include "broker/proxy.h"
#include "broker/questions.h"
#include "broker/stream.h"
#include "cli/keeper.h"
#include "history/archive.h"

#include <fcntl.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

enum { MOST_CONNECTIONS = 64, MOST_NOTICES = 32, THREAD_STACK = 512 << 10 };

/* All that an agent can ask for. `serve` fails with a message, and may send parts of an answer. */
static const struct {
    const char *key;
    int (*serve)(struct broker *broker, int connection, struct message *request);
} requests[] = {
    {"host", network_serve_host}, {"exec", changes_serve_exec}, {"command", commands_serve},
    {"child", children_serve},    {"path", paths_serve},
};

/* What runs beside the requests, in order. Either function may be NULL. */
static const struct {
    int (*start)(struct broker *broker, struct strings *variables);
    void (*stop)(struct broker *broker);
} services[] = {
    {changes_start, NULL},     {proxy_start, stream_stop}, {publish_start, NULL},
    {credentials_start, NULL}, {asker_start, NULL},        {provenance_start, provenance_stop},
    {NULL, children_stop}, /* last, so that children are gone before the rest stops */
};

int broker_thread(void *(*job)(void *data), void *data)
{
    pthread_t thread;
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
    pthread_attr_setstacksize(&attributes, THREAD_STACK);
    int error = pthread_create(&thread, &attributes, job, data);
    pthread_attr_destroy(&attributes);
    return error ? fail(error, "the broker cannot start a thread: %m") : 0;
}

struct hearing {
    struct broker *broker;
    int fd;
    void (*job)(struct broker *broker, int fd);
};

static void *run_hearing(void *data)
{
    AUTO_FREE struct hearing *it = data;
    it->job(it->broker, it->fd);
    close(it->fd);
    return NULL;
}

int broker_hear(struct broker *broker, int fd, void (*job)(struct broker *broker, int fd))
{
    const int copy = fcntl(fd, F_DUPFD_CLOEXEC, 0);
    if (copy < 0)
        return fail(errno, "the broker cannot listen: %m");
    struct hearing *it = xcalloc(1, sizeof *it);
    *it = (struct hearing){broker, copy, job};
    const int result = broker_thread(run_hearing, it);
    if (result < 0) {
        close(copy);
        free(it);
    }
    return result;
}

void broker_reply(int connection, int result)
{
    if (channel_say(connection, result < 0 ? "error" : "done", result < 0 ? "s" : "", failure()) <
        0)
        shutdown(connection, SHUT_RDWR); /* or the other side would wait for ever */
}

struct broker *broker_new(struct broker *parent, struct plan *plan, struct terms *terms,
                          int listener, int warden, int gate)
{
    char name[ACCOUNT_NAME_SIZE];
    struct account account;
    account_name(plan->context, name);
    int keeper = account_by_name(name, &account) < 0 ? fail(ESRCH, "%s has ended", name)
                                                     : keeper_connect(&account);
    if (keeper < 0) {
        close_at(&listener);
        close_at(&warden);
        close_at(&gate);
        return NULL;
    }
    struct broker *broker = xcalloc(1, sizeof *broker);
    *broker = (struct broker){.parent = parent,
                              .account = account,
                              .terms = TAKE(*terms, (struct terms){.count = 0}),
                              .listener = listener,
                              .warden = warden,
                              .gate = gate,
                              .lock = PTHREAD_MUTEX_INITIALIZER,
                              .keeper_lock = PTHREAD_MUTEX_INITIALIZER,
                              .plan = TAKE(*plan, (struct plan){.ttl = 0}),
                              .keeper = keeper};
    return broker;
}

int broker_ask_keeper(struct broker *broker, const struct buf *request)
{
    AUTO_MESSAGE struct message reply = {0};
    pthread_mutex_lock(&broker->keeper_lock);
    int result = channel_send(broker->keeper, request, NULL, 0);
    result =
        result < 0 ? fail(result, "the context has ended") : keeper_next(broker->keeper, &reply);
    pthread_mutex_unlock(&broker->keeper_lock);
    return result;
}

void broker_audit(struct broker *broker, const char *event, const char *subject, const char *detail,
                  ...)
{
    char text[1024], short_subject[2048];
    va_list arguments;
    va_start(arguments, detail);
    vsnprintf(text, sizeof text, detail, arguments);
    va_end(arguments);
    snprintf(short_subject, sizeof short_subject, "%s", subject);
    AUTO_FREE char *earlier = xstrdup(failure());
    AUTO_BUF struct buf request = {0};
    record_add(&request, "audit", "sss", event, short_subject, text);
    if (broker_ask_keeper(broker, &request) < 0)
        fail_with(EIO, "%s", earlier);
}

void broker_note(struct broker *broker, const char *format, ...)
{
    char text[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    while (broker->parent)
        broker = broker->parent;
    pthread_mutex_lock(&broker->lock);
    if (broker->notices.count < MOST_NOTICES && !strings_has(&broker->notices, text))
        strings_add(&broker->notices, text);
    pthread_mutex_unlock(&broker->lock);
}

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
