#include "warden/access/monitor.h"

#include "base/channel.h"
#include "base/error.h"

#include <limits.h>
#include <pthread.h>
#include <string.h>
#include <unistd.h>

static void exchange(const struct buf *text, const int *fds, size_t count, struct message *ret)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&lock);
    if (channel_send(WARDEN_CHANNEL, text, fds, count) < 0 ||
        channel_receive(WARDEN_CHANNEL, ret) <= 0)
        _exit(EXIT_OWN_FAILURE);
    pthread_mutex_unlock(&lock);
}

int monitor_ask(struct plea plea)
{
    AUTO_BUF struct buf text = {0};
    AUTO_MESSAGE struct message reply = {0};
    AUTO_CLOSE int list = plea.list ? sealed_file_make(plea.list) : -1;
    const char *cause = "the keeper's answer is malformed";
    int result = EBADMSG;
    if (plea.opened)
        *plea.opened = -1;
    if (plea.list && list < 0)
        return fail(list, "cannot ask the keeper: %m");
    record_add(&text, plea.key, "lsss", plea.number, plea.name, plea.text, plea.more);
    if (text.size > MESSAGE_LIMIT || (plea.fd_count && plea.fds[0] < 0))
        return fail(text.size > MESSAGE_LIMIT ? ENAMETOOLONG : EBADF, "cannot ask the keeper: %m");
    exchange(&text, plea.list ? &list : plea.fds, plea.list ? 1 : plea.fd_count, &reply);
    if (!record_is(&reply.record, "done") || record_get(&reply.record, 0, "i", &result) < 0) {
        record_get(&reply.record, 0, "is", &result, &cause);
        return fail(result, "%s", cause);
    }
    if (plea.opened && reply.fd_count)
        *plea.opened = TAKE_FD(reply.fd[0]);
    if (plea.answer)
        buf_cut(plea.answer, 0);
    const int got = plea.answer && reply.fd_count
                        ? sealed_file_read(reply.fd[0], SIZE_MAX / 2, plea.answer)
                        : 0;
    return got < 0 ? fail(got, "cannot read the keeper's answer: %m") : result;
}

int monitor_open(struct plea plea)
{
    int fd;
    plea.opened = &fd;
    TRY(monitor_ask(plea));
    return fd < 0 ? -EBADF : fd;
}

int monitor_audit(const char *event, const char *subject, const char *detail)
{
    AUTO_FREE char *head = xmemdup(subject, strnlen(subject, 2 * (size_t)PATH_MAX));
    AUTO_FREE char *text = xmemdup(detail, strnlen(detail, 2048));
    return ASK("audit", .name = event, .text = head, .more = text);
}
