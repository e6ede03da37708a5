#include "broker/provenance.h"

#include "base/error.h"
#include "broker/net/network.h"
#include "broker/paths.h"
#include "policy/marks.h"
#include "survey/marked.h"

#include <sys/socket.h>

/* This process serves one family. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct member {
    struct broker *broker; /* NULL once it has ended */
} * members;
static size_t member_count;
static char *mark; /* NULL until something was read */
static _Atomic bool narrowed;

bool provenance_has_narrowed(void)
{
    return narrowed;
}

/* With what was granted since the start, even if it is revoked again. */
static int list_zones(const struct broker *broker)
{
    AUTO_TRUST struct trust family = {0};
    TRY(marked_add(&broker->plan));
    TRY(paths_survey(broker, &family));
    for (size_t i = 0; i < family.count; i++)
        TRY(marked_add(&family.plans[i]));
    return 0;
}

static int mark_member(struct broker *broker, const char *cause)
{
    TRY(list_zones(broker));
    int result = channel_say(broker->warden, "mark", "s", mark);
    /* A warden that has hung up has gone, with its context. */
    if (result < 0 && result != -EPIPE && result != -ECONNRESET && broker->warden >= 0)
        return fail(result, "cannot tell the warden to mark files: %m");
    /* The keeper hears its channel before its clients, so this also waits for the mark to hold. */
    broker_audit(broker, "narrow", cause, "%s", mark_hosts(mark));
    return 0;
}

static int narrow(struct broker *broker, const char *path, const char *value)
{
    const char *hosts = *value ? mark_hosts(value) : mark_hosts_after_sensitive(&broker->terms);
    narrowed = true;
    network_narrow(broker, hosts);
    AUTO_FREE char *earlier = mark;
    mark = mark_of_both(earlier ? mark_hosts(earlier) : hosts, hosts);
    for (size_t i = 0; i < member_count; i++)
        if (members[i].broker)
            TRY(mark_member(members[i].broker, path));
    broker_note(broker,
                "the %s file %s was read: the network narrowed to %s, and files written since are "
                "marked",
                *value ? "marked" : "sensitive", path, mark_hosts(mark));
    return 0;
}

static void hear_gate(struct broker *broker, int gate)
{
    AUTO_MESSAGE struct message message = {0};
    while (channel_receive(gate, &message) > 0) {
        const char *path, *value;
        pthread_mutex_lock(&lock);
        int result = record_get(&message.record, 0, "ss", &path, &value) < 0
                         ? fail(EBADMSG, "the gate's message is malformed")
                         : narrow(broker, path, value);
        pthread_mutex_unlock(&lock);
        if (result < 0)
            broker_note(broker, "a sensitive file was kept from the agent: %s", failure());
        broker_reply(gate, result);
    }
    shutdown(gate, SHUT_RDWR);
}

int provenance_start(struct broker *broker, struct strings *variables)
{
    (void)variables;
    pthread_mutex_lock(&lock);
    PUSH(members, member_count)->broker = broker;
    int result = mark ? mark_member(broker, "inherited") : 0;
    pthread_mutex_unlock(&lock);
    TRY(result);
    return broker->gate < 0 ? 0 : broker_hear(broker, broker->gate, hear_gate);
}

void provenance_stop(struct broker *broker)
{
    pthread_mutex_lock(&lock);
    for (size_t i = 0; i < member_count; i++)
        if (members[i].broker == broker)
            members[i].broker = NULL;
    if (mark && list_zones(broker) < 0)
        broker_note(broker, "cannot list the zones with marked files: %s", failure());
    pthread_mutex_unlock(&lock);
}
