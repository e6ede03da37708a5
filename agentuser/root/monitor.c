#include "root/monitor.h"

#include "base/error.h"
#include "base/file.h"
#include "root/account/processes.h"
#include "root/grant/closed.h"
#include "root/grant/grants.h"
#include "root/grant/loans.h"
#include "root/grant/sweep.h"
#include "root/mount/programs.h"
#include "root/mount/rezone.h"
#include "root/mount/tree.h"
#include "root/mount/witness.h"
#include "root/self/audit.h"
#include "xattr-tools/tag.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <string.h>
#include <sys/xattr.h>
#include <unistd.h>

struct demand {
    struct keeper *keeper;
    int64_t number;
    const char *name, *text, *more;
    struct file file; /* the first descriptor */
    int second;
    struct buf list;
    struct open_zone *zone; /* the one with that number */

    struct buf answer; /* one of these may go back */
    int opened;
};

static int give(struct demand *it, int fd)
{
    it->opened = fd;
    return fd < 0 ? fail(fd, "%m") : 0;
}

static int checked(int result)
{
    return result < 0 ? fail(result, "%m") : result;
}

static int list_zones(struct demand *it)
{
    zones_write(&it->keeper->zones, &it->answer);
    return 0;
}

static int copy_ledger(struct demand *it)
{
    return ledger_copy(&it->keeper->ledger, &it->answer);
}

static int find_moved(struct demand *it)
{
    CLEANUP(ledger_content_free) struct ledger_content content = {0};
    TRY(ledger_read(&it->keeper->ledger, &content));
    ACTING_AS(it->keeper->who.owner.uid);
    for (size_t i = 0; i < content.count; i++)
        if (content.items[i].kind == ITEM_TREE && content.items[i].node.inode == it->number)
            return give(it, closed_find_moved(&content.items[i]));
    return fail(EINVAL, "that is no tree");
}

static int step(struct demand *it)
{
    return give(it, closed_step(it->file.fd, it->name));
}

static int open_closed(struct demand *it)
{
    return give(it, closed_reopen(it->file.fd));
}

static int read_xattrs(struct demand *it)
{
    return checked(node_read_extra(it->file.fd, &it->file.node, &it->answer));
}

static int label(struct demand *it)
{
    if (strcmp(it->name, TAG_XATTR) != 0 && strcmp(it->name, MARK_XATTR) != 0)
        return fail(EPERM, "that is no xattr of ours");
    if (!*it->text)
        return checked(or_errno(removexattr(FD_NAME(it->file.fd), it->name)));
    return checked(
        or_errno(setxattr(FD_NAME(it->file.fd), it->name, it->text, strlen(it->text), 0)));
}

/* Whoever shares the descriptor of a lease can choose the signal that its holder gets. So this
 * opens one of its own. */
static int try_lease(struct demand *it)
{
    const struct identity *who = &it->keeper->who;
    const struct node *node = &it->file.node;
    ACTING_AS(who->owner.uid);
    if (!S_ISREG(node->mode) || !(identity_user_may(who, it->file.fd, "", node) & MAY_WRITE))
        return fail(EACCES, "%m");
    AUTO_CLOSE int own = reopen(it->file.fd, O_RDONLY | O_NONBLOCK);
    TRY(checked(own));
    act_as(node->uid); /* Root in a plain container has no CAP_LEASE. */
    return checked(or_errno(fcntl(own, F_SETLEASE, F_RDLCK)));
}

static int read_plain(struct demand *it)
{
    return checked(acl_read_plain(it->keeper, &it->file, &it->answer));
}

static int peek(struct demand *it)
{
    return give(it, processes_peek(it->keeper->who.account.uid, it->number, it->name));
}

static int list_processes(struct demand *it)
{
    return processes_list(it->keeper->who.account.uid, &it->answer);
}

static int give_bell(struct demand *it)
{
    return give(it, witness_bell(it->keeper));
}

static int list_written(struct demand *it)
{
    return witness_tell(it->keeper, &it->answer);
}

static int note(struct demand *it)
{
    return loans_note(it->keeper, &it->list);
}

static int grant(struct demand *it)
{
    return grants_set(it->keeper, it->zone, &it->list, &it->answer);
}

static int lend_files(struct demand *it)
{
    if (it->number < LOAN_CALL || it->number > LOAN_OWN)
        return fail(EINVAL, "that is no kind of loan");
    return loans_make(it->keeper, (enum loan)it->number, &it->list, &it->opened);
}

static int return_file(struct demand *it)
{
    return checked(hand_back(&it->keeper->who, &it->file));
}

static int hand_all_back(struct demand *it)
{
    const bool for_good = it->keeper->phase == PHASE_DEAD;
    TRY(sweep(it->keeper, for_good, it->number ? &it->answer : NULL));
    if (for_good)
        it->keeper->phase = PHASE_SWEPT;
    return 0;
}

static int wake(struct demand *it)
{
    return rezone_wake(it->keeper, it->zone);
}

static int expose(struct demand *it)
{
    if (!it->keeper->plan->allow_basic)
        return fail(EPERM, "this way in is at the basic level, which the profile forbids (enter "
                           "as the owner, by su or agentuser run --context)");
    if (plan_needs_namespaces(it->keeper->plan))
        return fail(EPERM, "this context has rules that hold only inside it (enter it by su or "
                           "agentuser run --context)");
    return grants_expose(it->keeper);
}

static int add_zones(struct demand *it)
{
    AUTO_PLAN struct plan plan = {0};
    bool broken = false;
    TRY(plan_read(&it->list, &plan));
    const int result = rezone(it->keeper, &plan, &broken);
    if (broken)
        it->keeper->why = "failed";
    for (size_t i = 0; result == 0 && i < plan.zone_count; i++)
        audit(&it->keeper->who.account, "zone", plan.zones[i].path, "%s",
              zone_kind_name(plan.zones[i].kind));
    return result;
}

static int find_replaced(struct demand *it)
{
    return rezone_replaced(it->keeper);
}

static int attach(struct demand *it)
{
    return rezone_attach(it->keeper);
}

static int cover(struct demand *it)
{
    return program_cover(it->keeper, it->file.fd, it->second, it->number);
}

static int uncover(struct demand *it)
{
    program_uncover(it->keeper, it->number);
    return 0;
}

/* From now on the warden covers a guarded file again when it is replaced. */
static int hold(struct demand *it)
{
    TRY(checked(tree_hold(it->keeper, it->name, it->text)));
    if (zone_is_shown(it->zone) && it->zone->flags & ZONE_GUARDED && !S_ISDIR(it->zone->node.mode))
        close_at(&it->zone->mount);
    return 0;
}

/* Only root says that a context starts or ends, or which zones it has. */
static int add_event(struct demand *it)
{
    static const char events[] = "@(refuse|grant|checkpoint|freeze|enter|leave|"
                                 "broker-@(allow|deny|answer|narrow|child|rule|run))";
    if (fnmatch(events, it->name, FNM_EXTMATCH) != 0)
        return fail(EINVAL, "that is no event for the audit trail");
    return audit_limited(&it->keeper->who.account, it->name, it->text, it->more);
}

static int ready(struct demand *it)
{
    it->keeper->ready = true;
    return 0;
}

static int end(struct demand *it)
{
    struct keeper *keeper = it->keeper;
    if (!keeper->why)
        keeper->why = *it->text ? "failed" : "destroyed";
    if (!keeper->cause && *it->text)
        keeper->cause = xstrdup(it->text);
    if (keeper->plan && keeper->asker < 0 && it->file.fd >= 0)
        keeper->asker = it->number ? keeper->connection : dup(it->file.fd);
    return keeper->phase != PHASE_LIVE;
}

enum {
    A_FILE = 1, /* it comes with a descriptor */
    OWNED = 2,  /* of an ordinary file or directory, which is the user's or the account's */
    A_LIST = 4, /* it comes with a sealed file */
    A_ZONE = 8, /* NUMBER is a zone's place in the table */
    GROWS = 16, /* the ledger must have room */
};

/* Each is served up to its `last` phase. */
static const struct request_kind {
    const char *key;
    int (*serve)(struct demand *order);
    unsigned terms;
    enum phase last;
} requests[] = {
    /* Looking. */
    {"zones", list_zones, 0, PHASE_DEAD},         /* -> the table, as format/open_zones.h has it */
    {"ledger", copy_ledger, 0, PHASE_DEAD},       /* -> this context's own */
    {"moved", find_moved, 0, PHASE_DEAD},         /* -> its tree with the inode NUMBER, by handle */
    {"plain", read_plain, A_FILE, PHASE_DEAD},    /* -> its mode and ACL with no grant, or 0 */
    {"lease", try_lease, A_FILE, PHASE_DEAD},     /* fails while someone has it open for writing */
    {"processes", list_processes, 0, PHASE_LIVE}, /* -> process PID, of the account's */
    {"peek", peek, 0, PHASE_LIVE},            /* -> NAME in /proc, of the agent's thread NUMBER */
    {"bell", give_bell, 0, PHASE_DEAD},       /* -> what is readable while the witness has news */
    {"written", list_written, 0, PHASE_DEAD}, /* -> some of it, and whether there may be more */
    /* What its owner could allow with chmod. */
    {"step", step, A_FILE | OWNED, PHASE_DEAD},          /* -> NAME in it, as O_PATH */
    {"reopen", open_closed, A_FILE | OWNED, PHASE_DEAD}, /* -> it, open for reading */
    {"xattrs", read_xattrs, A_FILE | OWNED, PHASE_DEAD}, /* -> those, as in base/node.h */
    {"label", label, A_FILE | OWNED, PHASE_DEAD}, /* sets our xattr NAME to TEXT, or removes it */
    /* Grants and loans, in the zones. */
    {"note", note, A_LIST | GROWS, PHASE_DEAD}, /* name|own|lent PATH: see root/ledger/ledger.h */
    {"grant", grant, A_LIST | A_ZONE | GROWS,
     PHASE_LIVE},                                     /* PATH INODE MAY STICKY NEEDED -> ints */
    {"lend", lend_files, A_LIST | GROWS, PHASE_LIVE}, /* PATH -> how many, and the last */
    {"return", return_file, A_FILE, PHASE_DEAD},      /* if the account owns it */
    {"hand-back", hand_all_back, 0, PHASE_DEAD},      /* with NUMBER -> whose ctime that moved */
    /* The context's own mounts. */
    {"wake", wake, A_ZONE, PHASE_LIVE},
    {"rezone", add_zones, A_LIST | GROWS, PHASE_LIVE}, /* a plan, checked as at the start */
    {"replaced", find_replaced, 0, PHASE_LIVE},        /* -> how many zones are fresh */
    {"attach", attach, 0, PHASE_LIVE},
    {"cover", cover, A_FILE, PHASE_LIVE}, /* with a copy of the second descriptor -> a mount id */
    {"uncover", uncover, 0, PHASE_LIVE},
    {"hold", hold, A_ZONE, PHASE_LIVE}, /* mounts the store's copy NAME at TEXT */
    /* The context's life. */
    {"expose", expose, 0, PHASE_LIVE}, /* before a session outside the namespaces */
    {"audit", add_event, 0, PHASE_SWEPT},
    {"ready", ready, 0, PHASE_LIVE}, /* the warden has said so */
    /* TEXT says what failed. A descriptor is the connection that waits; with NUMBER, the one that
     * started the context. -> whether the agent is dead by now. */
    {"end", end, 0, PHASE_SWEPT},
};

/* Gives NULL for one that is unknown or malformed. */
static const struct request_kind *parse(const struct message *message, struct demand *it)
{
    const struct request_kind *kind = requests;
    while (!record_is(&message->record, kind->key))
        if (++kind == requests + COUNT(requests))
            return NULL;
    if (record_get(&message->record, 0, "lsss", &it->number, &it->name, &it->text, &it->more) < 0)
        return NULL;
    it->file.fd = message->fd_count > 0 ? message->fd[0] : -1;
    it->second = message->fd_count > 1 ? message->fd[1] : -1;
    if (kind->terms & (A_FILE | A_LIST) && it->file.fd < 0)
        return NULL;
    if (kind->terms & A_LIST && sealed_file_read(it->file.fd, PLAN_BYTES, &it->list) < 0)
        return NULL;
    if (kind->terms & A_ZONE && (uint64_t)it->number >= it->keeper->zones.count)
        return NULL;
    it->zone = kind->terms & A_ZONE ? it->keeper->zones.item[it->number] : NULL;
    return kind;
}

static int serve(const struct request_kind *kind, struct demand *it)
{
    if (it->keeper->phase > kind->last)
        return fail(ESHUTDOWN, "the context is ending");
    if (kind->terms & A_FILE)
        TRY(checked(node_stat(it->file.fd, "", &it->file.node)));
    if (kind->terms & OWNED && !closed_is_owned(it->file.fd))
        return fail(EACCES, "%m");
    if (kind->terms & GROWS)
        TRY(ledger_check_room(&it->keeper->ledger));
    const int result = kind->serve(it);
    if (result >= 0 && it->answer.size > 0)
        TRY(give(it, sealed_file_make(&it->answer)));
    return result;
}

bool monitor_serve(struct keeper *keeper, struct message *message)
{
    struct demand order = {keeper, .opened = -1};
    const struct request_kind *kind = parse(message, &order);
    const int result =
        kind ? serve(kind, &order) : fail(EBADMSG, "the keeper knows no such request");
    AUTO_BUF struct buf reply = {0};
    if (result < 0)
        record_add(&reply, "error", "is", -result, failure());
    else
        record_add(&reply, "done", "i", result);
    const bool has_fd = result >= 0 && order.opened >= 0;
    const int sent = channel_offer(keeper->channel, &reply, &order.opened, has_fd);
    buf_free(&order.list);
    buf_free(&order.answer);
    close_at(&order.opened);
    return kind && sent == 0;
}
