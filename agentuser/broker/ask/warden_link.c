#include "broker/ask/warden_link.h"

#include "base/error.h"
#include "base/path.h"
#include "base/text.h"
#include "broker/ask/questions.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

struct waiting_call {
    struct broker *broker;
    int warden; /* a copy, since the answer may come after the context's end */
    struct message message;
};

static void *ask_for_call(void *data)
{
    AUTO_FREE struct waiting_call *call = data;
    AUTO_MESSAGE struct message message = call->message;
    AUTO_CLOSE int warden = call->warden;
    int64_t number;
    const char *act, *path;
    if (record_get(&message.record, 0, "lss", &number, &act, &path) < 0)
        return NULL;
    const bool is_exec = strcmp(act, "exec") == 0;
    const struct question question = {is_exec ? "exec" : "file", path, is_exec ? NULL : act, NULL};
    int result = channel_say(warden, "verdict", "li", number,
                             question_put(call->broker, &question) != ANSWER_NO);
    /* The call would wait for ever. With the broker gone, the warden refuses it. */
    if (result < 0 && result != -EPIPE && result != -ECONNRESET)
        _exit(EXIT_OWN_FAILURE);
    return NULL;
}

/* The warden lets only so many calls wait, which bounds the threads. */
static void hear_warden(struct broker *broker, int warden)
{
    AUTO_MESSAGE struct message message = {0};
    while (channel_receive(warden, &message) > 0) {
        const int copy = fcntl(warden, F_DUPFD_CLOEXEC, 0);
        int64_t number;
        if (copy < 0) {
            if (record_get(&message.record, 0, "l", &number) == 0)
                channel_say(warden, "verdict", "li", number, false);
            continue;
        }
        struct waiting_call *call = xcalloc(1, sizeof *call);
        *call = (struct waiting_call){broker, copy, TAKE(message, (struct message){.fd_count = 0})};
        if (broker_thread(ask_for_call, call) < 0)
            ask_for_call(call);
    }
}

int warden_link_start(struct broker *broker, struct strings *variables)
{
    (void)variables;
    return broker->warden < 0 ? 0 : broker_hear(broker, broker->warden, hear_warden);
}

int warden_link_serve_exec(struct broker *broker, int connection, struct message *request)
{
    const char *path, *reason;
    (void)connection;
    if (record_get(&request->record, 0, "ss", &path, &reason) < 0 || !path_is_clean(path))
        return fail(EINVAL, "a program is asked for by its absolute path");
    if (terms_ruling(&broker->terms, "exec", RULING_ALLOW) == RULING_ALLOW)
        return 0;
    const int64_t asked = time_now();
    const enum ruling ruling = terms_ruling(&broker->terms, "requests", RULING_ASK);
    if (!question_settle(broker, ruling, "requests",
                         &(struct question){"exec", path, NULL, reason}))
        return fail(EACCES, "running %s was not allowed", path);
    AUTO_BUF struct buf approval = {0};
    record_add(&approval, "approve", "sl", path, asked);
    return broker_ask_keeper(broker, &approval);
}
