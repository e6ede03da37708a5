#include "client/inbox.h"

#include "base/channel.h"
#include "base/error.h"
#include "format/broker.h"
#include "policy/commands.h"

#include <string.h>

int inbox_connect(const struct account *account)
{
    AUTO_FREE char *path = xprintf("%s/%s/" BROKER_SOCKET, LIVE_DIR, account->name);
    int broker = channel_connect(path);
    return broker < 0 ? fail(broker, "cannot reach the broker of %s: %m", account->name) : broker;
}

const struct asked *inbox_find(const struct inbox *inbox, int64_t number)
{
    for (size_t i = 0; i < inbox->count; i++)
        if (inbox->item[i].number == number)
            return &inbox->item[i];
    return NULL;
}

static void drop(struct inbox *inbox, size_t index)
{
    struct asked *it = &inbox->item[index];
    free(it->context);
    free(it->topic);
    free(it->subject);
    free(it->act);
    free(it->reason);
    memmove(it, it + 1, (--inbox->count - index) * sizeof *it);
}

int inbox_receive(struct inbox *inbox)
{
    AUTO_MESSAGE struct message message = {0};
    if (channel_receive(inbox->broker, &message) <= 0)
        return fail(ECONNRESET, "the context's broker has gone");
    const struct record *record = &message.record;
    const char *context, *topic, *subject, *act, *reason;
    int64_t number;
    if (record_is(record, "error"))
        return fail(EPERM, "%s", record->count ? record->field[0] : "refused");
    if (record_is(record, "question") &&
        record_get(record, 0, "lsssss", &number, &context, &topic, &subject, &act, &reason) == 0) {
        inbox->item = xrealloc(inbox->item, (inbox->count + 1) * sizeof *inbox->item);
        struct asked *at = inbox->item + inbox->count++;
        for (; at > inbox->item && at[-1].number > number; at--)
            *at = at[-1];
        *at = (struct asked){number,           xstrdup(context), xstrdup(topic),
                             xstrdup(subject), xstrdup(act),     xstrdup(reason)};
    } else if (record_is(record, "withdrawn") && record_get(record, 0, "l", &number) == 0) {
        const struct asked *gone = inbox_find(inbox, number);
        if (gone)
            drop(inbox, (size_t)(gone - inbox->item));
    }
    return !record_is(record, "done");
}

int inbox_listen(struct inbox *inbox, int broker)
{
    int result;
    inbox->broker = broker;
    channel_say(broker, "listen", ""); /* If this fails, the answer says why. */
    while ((result = inbox_receive(inbox)) > 0)
        continue;
    return result;
}

int inbox_answer(struct inbox *inbox, int64_t number, const char *word)
{
    channel_say(inbox->broker, "answer", "ls", number, word);
    while (inbox_find(inbox, number))
        TRY(inbox_receive(inbox));
    return 0;
}

void inbox_free(struct inbox *inbox)
{
    while (inbox->count)
        drop(inbox, inbox->count - 1);
    free_at(&inbox->item);
}

char *asked_wish(const struct asked *asked)
{
    static const struct {
        const char *topic, *act, *object;
    } wishes[] = {
        {"file", "change", "your file"},         {"exec", "run", "the new program"},
        {"path", "use", "all that is at"},       {"host", "connect", "to the host"},
        {"credential", "use", "the credential"}, {"command", "run", "a command as you"},
        {"child", "start", "a child context"},   {"sign", "sign", "with your key"},
        {"paste", "read", "what you pasted"},
    };
    for (size_t i = 0; i < COUNT(wishes); i++) {
        if (strcmp(asked->topic, wishes[i].topic) != 0)
            continue;
        const bool is_verb = strcmp(asked->topic, "file") == 0 || strcmp(asked->topic, "path") == 0;
        if (strcmp(asked->act, COMMANDS_ACT) == 0)
            return xprintf("%s %s", wishes[i].act, wishes[i].object);
        if (is_verb || !*asked->act || strcmp(asked->act, wishes[i].act) == 0)
            return xprintf("%s %s", *asked->act ? asked->act : wishes[i].act, wishes[i].object);
        return xprintf("%s %s (%s)", wishes[i].act, wishes[i].object, asked->act);
    }
    return xprintf("use the %s", asked->topic);
}

const char *answer_word(const char *typed)
{
    static const char *const words[][2] = {{"no", "no"},         {"yes", "once"},
                                           {"once", "once"},     {"context", "context"},
                                           {"folder", "folder"}, {"always", "always"}};
    for (size_t i = 0; *typed && i < COUNT(words); i++)
        if (typed[1] ? strcasecmp(typed, words[i][0]) == 0
                     : strncasecmp(typed, words[i][0], 1) == 0)
            return words[i][1];
    return NULL;
}
