#include "pam-module/peer.h"

#include "base/error.h"

#include <string.h>

enum { MOST_RECORDS = 4096 };

int peer_connect(const struct account *account, const char *name)
{
    AUTO_FREE char *path = NULL;
    if (asprintf(&path, LIVE_DIR "/%s/%s", account->name, name) >= 0)
        return channel_connect(path);
    path = NULL;
    return -ENOMEM;
}

bool peer_refuses(const struct record *record)
{
    return record_is(record, "error") || record_is(record, "failed");
}

int peer_ask(int peer, const char *request, peer_listener *listen, void *data)
{
    const struct buf line = {.data = (char *)request, .size = strlen(request)};
    int sent = channel_send(peer, &line, NULL, 0);
    /* A peer that has already left may have said why. */
    if (sent < 0 && sent != -EPIPE && sent != -ECONNRESET)
        return sent;
    for (int count = 0; count < MOST_RECORDS; count++) {
        AUTO_MESSAGE struct message message = {.text = malloc(MESSAGE_LIMIT)};
        int result = message.text ? channel_fill(peer, &message) : -ENOMEM;
        if (result <= 0)
            return result < 0 ? result : -ECONNRESET;
        if (record_is(&message.record, "done"))
            return 0;
        TRY(listen(&message.record, data));
        if (peer_refuses(&message.record))
            return -EREMOTEIO;
    }
    return -E2BIG;
}
