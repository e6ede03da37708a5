#include "root/requests.h"

#include "base/error.h"
#include "format/journal.h"
#include "root/audit.h"
#include "root/caller.h"
#include "root/grants.h"
#include "root/loans.h"
#include "root/programs.h"
#include "root/rezone.h"
#include "root/sweep.h"
#include "root/warden/locate.h"
#include "root/warden/versions.h"
#include "root/warden/warden.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

/* The functions of the table share one signature. */
#pragma GCC diagnostic ignored "-Wunused-parameter"
/* NOLINTBEGIN(misc-unused-parameters) */

enum { MOST_CHECKPOINTS = 10000, LONGEST_NAME = 128 };

int request_plan(const struct message *request, struct plan *ret)
{
    AUTO_BUF struct buf text = {0};
    int result = request->fd_count > 0 ? parcel_read(request->fd[0], PLAN_BYTES, &text) : -EBADMSG;
    return result < 0 ? fail(result, "cannot read the plan: %m") : plan_read(&text, ret);
}

/* The warden answers meanwhile, since a thread cannot stop while it waits for it. */
static int stop_agent(struct keeper *keeper)
{
    warden_unlock();
    int result = processes_freeze(keeper->live.account.uid, &keeper->frozen);
    warden_lock();
    return result;
}

static int sync_journal(struct live *live, bool *ret_open_files)
{
    TRY(warden_sync(ret_open_files));
    return live->warden && !live->direct ? 0 : sweep_live(live, SWEEP_JOURNAL);
}

static int checkpoint(struct keeper *keeper, struct client *client, const struct message *request)
{
    const char *name;
    bool open_files;
    if (record_get(&request->record, 0, "s", &name) < 0 || strlen(name) > LONGEST_NAME)
        return fail(EINVAL, "a checkpoint's name has at most %d bytes", LONGEST_NAME);
    if (keeper->checkpoints++ >= MOST_CHECKPOINTS)
        return fail(EDQUOT, "one run takes at most %d checkpoints (resume it)", MOST_CHECKPOINTS);
    TRY(sync_journal(&keeper->live, &open_files));
    /* What is open for writing is saved anew, and must hold still for that. */
    int result = open_files ? stop_agent(keeper) : 0;
    if (result == 0 && open_files)
        result = warden_sync(&open_files);
    if (result == 0)
        result = keeper->live.warden ? warden_checkpoint(name)
                                     : journal_mark(&keeper->live, MARK_CHECKPOINT, name);
    processes_thaw(&keeper->frozen);
    TRY(result);
    audit_limited(&keeper->live.account, "checkpoint", name, "");
    result = versions_sync(&keeper->live);
    if (result == 0 && fdatasync(keeper->live.journal) < 0)
        return fail(errno, "cannot write the journal to the disk: %m");
    return result < 0 ? result : 0;
}

static int freeze(struct keeper *keeper, struct client *client, const struct message *request)
{
    bool open_files;
    TRY(stop_agent(keeper));
    keeper->freezer = client->connection;
    audit(&keeper->live.account, "freeze", "", "%s", "");
    TRY(warden_sync(&open_files));
    return sweep_live(&keeper->live, SWEEP_FROZEN);
}

static int thaw(struct keeper *keeper, const struct strings *lent)
{
    struct live *live = &keeper->live;
    keeper->freezer = -1;
    sessions_thawed(live);
    int result = grants_make(live);
    if (result == 0)
        result = loans_resume(live, lent);
    if (result == 0)
        result = warden_start_over();
    if (result < 0)
        keeper->why = "failed";
    else
        processes_thaw(&keeper->frozen);
    return result;
}

static int serve_thaw(struct keeper *keeper, struct client *client, const struct message *request)
{
    AUTO_PLAN struct plan plan = {0};
    TRY(request_plan(request, &plan));
    return thaw(keeper, &plan.lent);
}

static int serve_rezone(struct keeper *keeper, struct client *client, const struct message *request)
{
    AUTO_PLAN struct plan plan = {0};
    bool broken = false;
    TRY(request_plan(request, &plan));
    int result = rezone(&keeper->live, &plan, &broken);
    if (broken)
        keeper->why = "failed";
    for (size_t i = 0; result == 0 && i < plan.zone_count; i++)
        audit(&keeper->live.account, "zone", plan.zones[i].path, "%s",
              zone_kind_name(plan.zones[i].kind));
    return result;
}

static int serve_sync(struct keeper *keeper, struct client *client, const struct message *request)
{
    bool open_files;
    return keeper->freezer >= 0 ? 0 : sync_journal(&keeper->live, &open_files);
}

static void audit_session(const struct keeper *keeper, const struct client *client,
                          const char *event)
{
    AUTO_FREE char *who = xprintf("%u", client->uid);
    audit_limited(&keeper->live.account, event, who,
                  client->session == SESSION_DIRECT ? "direct" : "inside");
}

static int enter(struct keeper *keeper, struct client *client, const struct message *request)
{
    int direct;
    if (record_get(&request->record, 0, "i", &direct) < 0 || client->session ||
        (direct && client->uid != ROOT))
        return fail(EINVAL,
                    "only root starts a direct session, and a connection holds one session");
    const enum session kind = direct ? SESSION_DIRECT : SESSION_INSIDE;
    TRY(session_enter(&keeper->live, kind));
    client->session = kind;
    audit_session(keeper, client, "enter");
    AUTO_BUF struct buf limits = {0};
    limits_write(&keeper->live.plan->limits, &limits);
    channel_send(client->connection, &limits, NULL, 0);
    return 0;
}

static int leave(struct keeper *keeper, struct client *client, const struct message *request)
{
    if (!client->session)
        return 0;
    audit_session(keeper, client, "leave");
    return session_leave(&keeper->live, TAKE(client->session, NO_SESSION), keeper->freezer < 0);
}

static int approve(struct keeper *keeper, struct client *client, const struct message *request)
{
    struct live *live = &keeper->live;
    const char *path;
    int64_t since;
    struct node node;
    bool open_files;
    if (record_get(&request->record, 0, "sl", &path, &since) < 0 || *path != '/' || !live->warden)
        return fail(
            EINVAL,
            "only a context with a warden can have a program approved, by its absolute path");
    TRY(warden_sync(&open_files));
    ACTING_AS(live->owner.uid);
    AUTO_CLOSE int fd = locate_open(live, live->init_pid, AT_FDCWD, path);
    if (fd < 0)
        return fail(fd, "cannot approve %s: %m", path);
    if (!program_needs_approval(fd, &node))
        return 0;
    if (node.changed > since)
        return fail(ESTALE, "%s has changed since the question (ask again)", path);
    return program_approve(live, fd, &node);
}

/* The prefix shows that it is the owner's word, not root's. */
static int serve_audit(struct keeper *keeper, struct client *client, const struct message *request)
{
    static const char *const events[] = {"allow", "deny", "answer", "narrow",
                                         "child", "rule", "run"};
    const char *event, *subject, *detail;
    for (size_t i = 0; i < COUNT(events); i++) {
        if (record_get(&request->record, 0, "sss", &event, &subject, &detail) == 0 &&
            strcmp(event, events[i]) == 0) {
            AUTO_FREE char *name = xprintf("broker-%s", event);
            int result = audit_limited(&keeper->live.account, name, subject, detail);
            return result == -EDQUOT
                       ? fail(result,
                              "this run's share of the audit trail is used up (resume the context)")
                       : result;
        }
    }
    return fail(EINVAL, "that is no event for the audit trail");
}

static int end(struct keeper *keeper, struct client *client, const struct message *request)
{
    keeper->why = "destroyed";
    keeper->asker = client->connection;
    return 0;
}

/* NOLINTEND(misc-unused-parameters) */

enum { FOR_AGENT = 1, IF_FROZEN = 2, FOR_FREEZER = 4 };

/* All that a keeper can be asked. The owner and root may ask any of it. */
static const struct {
    const char *key;
    int (*serve)(struct keeper *keeper, struct client *client, const struct message *request);
    unsigned terms;
} requests[] = {
    {"end", end, IF_FROZEN},
    {"sync", serve_sync, IF_FROZEN},
    {"checkpoint", checkpoint, FOR_AGENT},
    {"freeze", freeze, 0},
    {"rezone", serve_rezone, FOR_FREEZER},
    {"thaw", serve_thaw, FOR_FREEZER},
    {"approve", approve, 0},
    {"audit", serve_audit, IF_FROZEN},
    {"enter", enter, FOR_AGENT},
    {"leave", leave, FOR_AGENT | IF_FROZEN},
};

static int dispatch(struct keeper *keeper, struct client *client, const struct message *request)
{
    for (size_t i = 0; i < COUNT(requests); i++) {
        const unsigned terms = requests[i].terms;
        if (!record_is(&request->record, requests[i].key))
            continue;
        if (client->uid == keeper->live.account.uid && !(terms & FOR_AGENT))
            return fail(EPERM, "only the context's owner may ask that");
        if (terms & FOR_FREEZER && keeper->freezer != client->connection)
            return fail(EINVAL, "that request needs a freeze first");
        if (keeper->freezer >= 0 && !(terms & (IF_FROZEN | FOR_FREEZER)))
            return fail(EBUSY,
                        "the context is frozen for another command (try again when it is done)");
        return requests[i].serve(keeper, client, request);
    }
    return fail(EINVAL, "the keeper knows no request \"%.64s\" (end the context and resume it)",
                request->record.key);
}

void request_serve(struct keeper *keeper, struct client *client, const struct message *request)
{
    int result = dispatch(keeper, client, request);
    if (keeper->asker != client->connection)
        answer(client->connection, result);
}

void request_hang_up(struct keeper *keeper, struct client *client)
{
    if (keeper->freezer == client->connection)
        thaw(keeper, &(struct strings){0});
    leave(keeper, client, NULL);
}
