#include "client/broker_link.h"

#include "base/error.h"
#include "client/keeper.h"
#include "format/broker.h"
#include "terminal/output.h"

#include <sys/socket.h>
#include <unistd.h>

bool broker_is_needed(const struct launch *launch)
{
    const struct plan *plan = &launch->plan;
    bool needed = plan->detached || plan_needs_namespaces(plan) ||
                  terms_have_section(&launch->terms, "commands") || launch->wants_keys;
    needed |= terms_last(&launch->terms, "profile", "ask-with") != NULL;
    needed |= strings_has(&plan->services, "sign"); /* It must see the settings before the agent. */
    for (size_t i = 0; i < plan->zone_count; i++)
        needed |= plan->zones[i].kind == ZONE_ASK;
    return needed;
}

int broker_link_channels(struct broker_link *link, int ret_keepers[2])
{
    for (size_t i = 0; i < COUNT(link->channels); i++) {
        int pair[2];
        if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, pair) < 0)
            return fail(errno, "cannot make a socket for the broker: %m");
        link->channels[i] = pair[0];
        ret_keepers[i] = pair[1];
    }
    return 0;
}

static int send_begin(const struct broker_link *link, const struct launch *launch)
{
    AUTO_BUF struct buf text = {0};
    plan_write(&launch->plan, &text);
    AUTO_CLOSE int plan = sealed_file_make(&text);
    buf_cut(&text, 0);
    terms_write(&launch->terms, &text);
    AUTO_CLOSE int terms = sealed_file_make(&text);
    const bool late = link->channels[0] < 0;
    TRY(plan);
    TRY(terms);
    buf_cut(&text, 0);
    record_add(&text, "begin", "si", launch->plan.context, late);
    TRY(channel_send(link->control, &text, (int[]){plan, terms, link->listener}, 3));
    buf_cut(&text, 0);
    record_add(&text, "channels", "");
    return late ? 0 : channel_send(link->control, &text, link->channels, COUNT(link->channels));
}

int broker_link_spawn(struct broker_link *link)
{
    if (link->control < 0)
        TRY(link->control = companion_spawn(BROKER_PATH, environ, NULL));
    return 0;
}

int broker_link_start(struct broker_link *link, struct launch *launch)
{
    TRY(broker_link_spawn(link));
    int result = send_begin(link, launch);
    close_at(&link->listener);
    close_at(&link->channels[0]);
    close_at(&link->channels[1]);
    if (result < 0)
        return fail(result, "cannot start " BROKER_PATH ": %m (try agentuser doctor)");
    AUTO_MESSAGE struct message message = {0};
    const char *variable;
    while ((result = keeper_next(link->control, &message)) > 0)
        if (record_is(&message.record, "variable") &&
            record_get(&message.record, 0, "s", &variable) == 0)
            strings_add(&launch->environment, variable);
    return result == -ECONNRESET ? fail(EIO, BROKER_PATH " did not start (try agentuser doctor)")
                                 : result;
}

void broker_link_finish(struct broker_link *link, bool quiet)
{
    AUTO_MESSAGE struct message message = {0};
    const char *text;
    if (link->control >= 0 && channel_say(link->control, "finish", "") == 0)
        while (channel_receive(link->control, &message) > 0)
            if (!quiet && record_is(&message.record, "notice") &&
                record_get(&message.record, 0, "s", &text) == 0)
                say("%s", text);
    broker_link_close(link);
}

void broker_link_close(struct broker_link *link)
{
    close_at(&link->control);
    close_at(&link->listener);
    close_at(&link->channels[0]);
    close_at(&link->channels[1]);
}
