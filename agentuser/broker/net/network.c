#include "broker/net/network.h"

#include "base/error.h"
#include "base/map.h"
#include "broker/ask/questions.h"
#include "policy/hosts.h"

#include <ifaddrs.h>
#include <netdb.h>
#include <string.h>
#include <sys/socket.h>

enum { MOST_NOTES = 12, MOST_LOGGED = 4096 };

enum grant { GRANT_NONE, GRANT_ONCE, GRANT_LASTING };

struct network {
    struct strings narrowings; /* the family's, kept by its root */
    struct map grants;         /* what the agent asked for and got, by host and port */
    struct map logged;
    unsigned notes;
};

struct tracked {
    struct broker *broker;
    int fd, port;
    char *host;
};

/* For every context's `network`, and for all below. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct tracked *tracked;
static size_t tracked_count, tracked_room;

static struct network *state_of(struct broker *broker)
{
    if (!broker->network) {
        broker->network = xcalloc(1, sizeof *broker->network);
        broker->network->grants = MAP_OF(enum grant);
        broker->network->logged = MAP_OF(bool);
    }
    return broker->network;
}

static struct broker *root_of(struct broker *broker)
{
    while (broker->parent)
        broker = broker->parent;
    return broker;
}

/* Holds the lock. */
static bool is_cut_off(struct broker *broker, const char *host, int port)
{
    const struct strings *lists = &state_of(root_of(broker))->narrowings;
    for (size_t i = 0; i < lists->count; i++)
        if (!hosts_list_has(lists->item[i], host, port))
            return true;
    return false;
}

void network_narrow(struct broker *broker, const char *list)
{
    struct broker *root = root_of(broker);
    pthread_mutex_lock(&lock);
    if (!strings_has(&state_of(root)->narrowings, list))
        strings_add(&state_of(root)->narrowings, list);
    for (size_t i = 0; i < tracked_count; i++)
        if (root_of(tracked[i].broker) == root &&
            !hosts_list_has(list, tracked[i].host, tracked[i].port))
            shutdown(tracked[i].fd, SHUT_RDWR);
    pthread_mutex_unlock(&lock);
}

bool network_track(struct broker *broker, int fd, const char *host, int port)
{
    pthread_mutex_lock(&lock);
    const bool open = !broker->ended && !is_cut_off(broker, host, port);
    if (open) {
        if (tracked_count == tracked_room)
            PUSH(tracked, tracked_room)->fd = -1;
        tracked[tracked_count++] = (struct tracked){broker, fd, port, xstrdup(host)};
    } else {
        shutdown(fd, SHUT_RDWR);
    }
    pthread_mutex_unlock(&lock);
    return open;
}

void network_untrack(struct broker *broker, int fd)
{
    pthread_mutex_lock(&lock);
    for (size_t i = tracked_count; i-- > 0;) {
        if (tracked[i].broker == broker && tracked[i].fd == fd) {
            free(tracked[i].host);
            tracked[i] = tracked[--tracked_count];
        }
    }
    pthread_mutex_unlock(&lock);
}

void network_stop(struct broker *broker)
{
    pthread_mutex_lock(&lock);
    for (size_t i = 0; i < tracked_count; i++)
        if (tracked[i].broker == broker)
            shutdown(tracked[i].fd, SHUT_RDWR);
    pthread_mutex_unlock(&lock);
}

static uint64_t key_of(const char *host, int port)
{
    return hash_bytes(hash_text(host), &port, sizeof port);
}

/* A yes for one connection is the asking context's alone. */
static bool use_grant(struct broker *broker, bool own, const char *host, int port)
{
    const int ports[] = {port, 0};
    bool granted = false;
    pthread_mutex_lock(&lock);
    for (size_t i = 0; i < COUNT(ports) && !granted; i++) {
        enum grant *grant = map_get(&state_of(broker)->grants, key_of(host, ports[i]));
        granted = grant && (*grant == GRANT_LASTING || (*grant == GRANT_ONCE && own));
        if (granted && *grant == GRANT_ONCE)
            *grant = GRANT_NONE;
    }
    pthread_mutex_unlock(&lock);
    return granted;
}

/* A host that was named, or an address behind it. */
struct goal {
    const char *host;
    int port;
    const char *name;  /* for an address: the host that resolved to it */
    const char *local; /* for an address: why it needs a rule of its own; or NULL */
};

static struct host_verdict judge_one(struct broker *broker, bool own, const struct goal *goal)
{
    struct host_verdict verdict = hosts_judge(&broker->terms, goal->host, goal->port);
    if (goal->name && !verdict.by_address) {
        const bool refused = goal->local && hosts_restrict(&broker->terms);
        verdict = (struct host_verdict){refused ? RULING_DENY : RULING_ALLOW, NULL, false};
    }
    const bool open =
        verdict.ruling == RULING_ASK || (verdict.ruling == RULING_DENY && !verdict.rule);
    if (open && use_grant(broker, own, goal->host, goal->port))
        return (struct host_verdict){RULING_ALLOW, "the user's answer", false};
    return verdict;
}

/* The strictest verdict of `from` and its ancestors, for a connection of `broker`'s. */
static struct host_verdict judge(struct broker *broker, struct broker *from,
                                 const struct goal *goal)
{
    pthread_mutex_lock(&lock);
    const bool cut = !goal->name && is_cut_off(broker, goal->host, goal->port);
    pthread_mutex_unlock(&lock);
    if (cut)
        return (struct host_verdict){RULING_DENY, "the reading of a sensitive file", false};
    struct host_verdict worst = {RULING_ALLOW, NULL, false};
    for (struct broker *it = from; it && worst.ruling != RULING_DENY; it = it->parent) {
        struct host_verdict verdict = judge_one(it, it == broker, goal);
        if (it != broker && verdict.ruling == RULING_DENY)
            verdict.rule = "the rules of a parent context";
        if (it == from || verdict.ruling > worst.ruling)
            worst = verdict;
    }
    return worst;
}

/* One page can make a hundred connections. */
static bool is_news(struct broker *broker, const char *subject, enum ruling ruling)
{
    const uint64_t key = key_of(subject, (int)ruling);
    pthread_mutex_lock(&lock);
    struct map *logged = &state_of(broker)->logged;
    const bool news = !map_get(logged, key);
    if (news && logged->count < MOST_LOGGED)
        *(bool *)map_put(logged, key) = true;
    pthread_mutex_unlock(&lock);
    return news;
}

/* The summary has room for other matters too. */
static void note(struct broker *broker, const char *text)
{
    pthread_mutex_lock(&lock);
    const bool room = state_of(root_of(broker))->notes++ < MOST_NOTES;
    pthread_mutex_unlock(&lock);
    broker_note(broker, "%s", room ? text : "more hosts were refused (see the audit trail)");
}

static char *describe_refusal(const struct goal *goal, const char *subject, const char *rule)
{
    if (rule)
        return xprintf("%s was refused by %s", subject, rule);
    if (goal->name)
        return xprintf("%s was refused: it is at the %s address %s, which needs its own rule",
                       goal->name, goal->local, subject);
    return xprintf("%s was refused: no rule allows it", subject);
}

static void refuse(struct broker *broker, const struct goal *goal, const char *subject,
                   const char *rule, bool news)
{
    const struct term *choice = terms_last(&broker->terms, "network", "hosts");
    AUTO_FREE char *why = describe_refusal(goal, subject, rule);
    AUTO_FREE char *remedy =
        choice && strcmp(choice->origin, "--net") == 0
            ? xprintf("%s (add --net %s)", why, subject)
            : xprintf("%s (add allow = %s to [network], or replace the list with --net %s)", why,
                      subject, subject);
    if (news)
        note(broker, rule ? why : remedy);
    if (rule || terms_ruling(&broker->terms, "requests", RULING_ASK) != RULING_ASK)
        fail_with(EACCES, "%s", why);
    else
        fail_with(EACCES, "%s (ask with: agentuser-request host %s --reason WHY)", why, subject);
}

static bool settle(struct broker *broker, const struct goal *goal)
{
    const struct host_verdict verdict = judge(broker, broker, goal);
    if (goal->name && verdict.ruling == RULING_ALLOW)
        return true;
    AUTO_FREE char *subject = endpoint_text(goal->host, goal->port);
    const struct question question = {"host", subject, "connect", NULL};
    const bool asks = verdict.ruling == RULING_ASK;
    bool allowed = verdict.ruling == RULING_ALLOW;
    bool news = !asks && is_news(broker, subject, verdict.ruling);
    if (asks || news)
        allowed = question_settle(broker, verdict.ruling, verdict.rule ? verdict.rule : "default",
                                  &question);
    if (!allowed)
        refuse(broker, goal, subject, asks ? "the user" : verdict.rule,
               asks ? is_news(broker, subject, RULING_ASK) : news);
    return allowed;
}

bool network_may_reach(struct broker *broker, const char *host, int port)
{
    return settle(broker, &(struct goal){host, port, NULL, NULL});
}

/* True when in doubt. */
static bool is_this_machine(const char *address)
{
    struct ifaddrs *all = NULL;
    struct range wanted, own;
    bool found = !range_parse(address, &wanted) || getifaddrs(&all) < 0;
    for (const struct ifaddrs *it = all; it && !found; it = it->ifa_next) {
        char text[NI_MAXHOST];
        const int family = it->ifa_addr ? it->ifa_addr->sa_family : AF_UNSPEC;
        found = (family == AF_INET || family == AF_INET6) &&
                getnameinfo(it->ifa_addr, sizeof(struct sockaddr_in6), text, sizeof text, NULL, 0,
                            NI_NUMERICHOST) == 0 &&
                range_parse(text, &own) && range_covers(&own, &wanted);
    }
    freeifaddrs(all);
    return found;
}

static bool is_denied_by_address(const struct broker *broker, const char *address, int port)
{
    for (; broker; broker = broker->parent) {
        const struct host_verdict verdict = hosts_judge(&broker->terms, address, port);
        if (verdict.by_address && verdict.ruling == RULING_DENY)
            return true;
    }
    return false;
}

bool network_may_use(struct broker *broker, const char *host, const char *address, int port)
{
    const enum address_class kind = address_classify(address);
    const char *local = kind != ADDRESS_PUBLIC     ? address_class_name(kind)
                        : is_this_machine(address) ? "machine's own"
                                                   : NULL;
    /* These were settled along with the host, and nobody is to be asked twice. */
    struct range literal;
    const bool settled = range_parse(host, &literal)
                             ? kind != ADDRESS_PUBLIC || !local
                             : kind == ADDRESS_LOOPBACK && strcmp(host, "localhost") == 0;
    return (settled && !is_denied_by_address(broker, address, port)) ||
           settle(broker, &(struct goal){address, port, host, local});
}

int network_serve_host(struct broker *broker, int connection, struct message *request)
{
    (void)connection;
    const char *typed, *reason;
    struct endpoint at;
    if (record_get(&request->record, 0, "ss", &typed, &reason) < 0)
        return fail(EBADMSG, "a request for a host needs the host and a reason");
    TRY(endpoint_parse(typed, 0, &at));
    AUTO_FREE char *subject = endpoint_text(at.host, at.port);
    const struct question question = {"host", subject, "connect", reason};
    const struct host_verdict own = hosts_judge(&broker->terms, at.host, at.port),
                              above = judge(broker, broker->parent,
                                            &(struct goal){at.host, at.port, NULL, NULL});
    if (own.ruling == RULING_ALLOW && above.ruling == RULING_ALLOW)
        return 0;
    const char *bar = above.ruling == RULING_DENY                     ? above.rule
                      : own.ruling == RULING_DENY && own.rule != NULL ? own.rule
                      : terms_ruling(&broker->terms, "requests", RULING_ASK) != RULING_ASK
                          ? "requests = deny"
                          : NULL;
    if (bar) {
        question_settle(broker, RULING_DENY, bar, &question);
        return fail(EACCES, "%s was refused by %s", subject, bar);
    }
    const enum user_answer answer = question_put(broker, &question);
    if (answer == ANSWER_NO)
        return fail(EACCES, "the user did not allow %s", subject);
    pthread_mutex_lock(&lock);
    *(enum grant *)map_put(&state_of(broker)->grants, key_of(at.host, at.port)) =
        answer == ANSWER_ONCE ? GRANT_ONCE : GRANT_LASTING;
    pthread_mutex_unlock(&lock);
    return 0;
}
