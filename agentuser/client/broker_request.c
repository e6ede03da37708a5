#include "client/broker_request.h"

#include "base/error.h"
#include "format/account.h"
#include "format/broker.h"

#include <string.h>
#include <unistd.h>

/* Connects to the broker of the context that we run in, for one request. */
static int client_connect(void)
{
    struct account account;
    if (account_by_uid(getuid(), &account) < 0)
        return fail(ESRCH, "this works only inside a context (start one with agentuser run)");
    AUTO_FREE char *path = xprintf("%s/%s/" BROKER_SOCKET, LIVE_DIR, account.name);
    int broker = channel_connect(path);
    return broker < 0 ? fail(broker, "cannot reach the context's broker: %m") : broker;
}

int client_send(const struct buf *request, const int *fds, size_t fd_count)
{
    AUTO_CLOSE int broker = client_connect();
    TRY(broker);
    int result = channel_send(broker, request, fds, fd_count);
    /* A broker that has turned us away has said why, and the next read will find that. */
    if (result < 0 && result != -EPIPE && result != -ECONNRESET)
        return fail(result, "cannot send the request: %m");
    return TAKE_FD(broker);
}

int client_send_words(const struct buf *request, char *const *words)
{
    AUTO_BUF struct buf text = {0};
    for (; *words; words++)
        buf_add(&text, *words, strlen(*words) + 1);
    AUTO_CLOSE int sealed = sealed_file_make(&text);
    return sealed < 0 ? fail(sealed, "cannot pass on the command: %m")
                      : client_send(request, &sealed, 1);
}

int client_next(int broker, struct message *message)
{
    if (channel_receive(broker, message) <= 0)
        return fail(ECONNRESET, "the context's broker has gone");
    const struct record *record = &message->record;
    if (record_is(record, "error"))
        return fail(EACCES, "%s", record->count ? record->field[0] : "refused");
    return !record_is(record, "done");
}
