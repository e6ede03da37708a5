#include "broker/broker.h"

#include "base/error.h"
#include "client/keeper.h"

#include <fcntl.h>
#include <stdarg.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

enum { MOST_NOTICES = 32, THREAD_STACK = 512 << 10 };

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
