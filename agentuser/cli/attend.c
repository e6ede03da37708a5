#include "cli/attend.h"

#include "cli/dialog.h"
#include "terminal/output.h"

static void tell(struct attendant *it)
{
    for (size_t i = 0; i < it->inbox.count; i++) {
        const struct asked *asked = &it->inbox.item[i];
        if (asked->number <= it->told)
            continue;
        AUTO_FREE char *wish = asked_wish(asked);
        say("the agent asks to %s \"%s\" (answer with: agentuser approve %.8s)", wish,
            asked->subject, it->start->account.context);
        it->told = asked->number;
    }
}

static void present(struct attendant *it)
{
    if (it->inbox.count && it->terminal && terminal_is_ours(it->terminal) &&
        dialog_run(&it->inbox, it->terminal, it->start->usher) < 0)
        report_failure();
    tell(it);
}

static bool hear_broker(void *data)
{
    struct attendant *it = data;
    if (inbox_receive(&it->inbox) < 0)
        return false;
    present(it);
    return true;
}

/* A profile's own program asks in our place. */
static bool listen_to(struct attendant *it, int broker)
{
    if (broker < 0 || terms_last(&it->start->launch.terms, "profile", "ask-with") ||
        inbox_listen(&it->inbox, broker) < 0)
        return false;
    *it->watch = (struct session_watch){broker, hear_broker, it};
    present(it);
    return true;
}

/* Somebody has connected to the broker's socket. */
static bool start_broker(void *data)
{
    struct attendant *it = data;
    if (broker_link_start(&it->start->broker, &it->start->launch) == 0)
        return listen_to(it, it->start->broker.control);
    report_failure();
    return false;
}

void attendant_join(struct attendant *it, struct start *start, struct session *session)
{
    *it = (struct attendant){
        .start = start, .watch = &session->watches[session->watch_count++], .connection = -1};
    *it->watch = (struct session_watch){start->broker.listener, start_broker, it};
    session->terminal = &it->terminal;
    paste_join(&it->paste, start, session);
    /* Any other live context has a run of its own to ask on. */
    if (start->was_live && start->launch.plan.detached)
        it->connection = inbox_connect(&start->account);
    listen_to(it, start->was_live ? it->connection : start->broker.control);
}

void attendant_leave(struct attendant *it)
{
    paste_leave(&it->paste);
    inbox_free(&it->inbox);
    close_at(&it->connection);
}
