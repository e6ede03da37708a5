#include "warden/requests.h"

#include "base/error.h"
#include "format/reply.h"
#include "warden/access/lasting.h"
#include "warden/access/lock.h"
#include "warden/access/monitor.h"
#include "warden/grant/grants.h"
#include "warden/grant/loans.h"
#include "warden/grant/programs.h"
#include "warden/grant/table.h"
#include "warden/guard/holding.h"
#include "warden/guard/veils.h"
#include "warden/look/locate.h"
#include "warden/record/claim.h"
#include "warden/record/log.h"
#include "warden/record/versions.h"
#include "warden/trap/traps.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

/* The functions of the table share one signature. */
#pragma GCC diagnostic ignored "-Wunused-parameter"
/* NOLINTBEGIN(misc-unused-parameters) */

enum { MOST_CHECKPOINTS = 10000, MOST_PROMPTS = 10000, LONGEST_NAME = 128 };

void desk_fail(struct desk *desk)
{
    if (!desk->cause)
        desk->cause = xstrdup(failure());
    desk->ends = true;
}

int request_plan(int fd, struct plan *ret)
{
    AUTO_BUF struct buf text = {0};
    const int result = sealed_file_read(fd, PLAN_BYTES, &text);
    return result < 0 ? fail(result, "cannot read the plan: %m") : plan_read(&text, ret);
}

/* Traps are answered meanwhile, since a thread cannot stop while it waits for us. */
static int stop_agent(struct desk *desk)
{
    warden_unlock();
    int result = freeze_all(desk->warden, &desk->frozen);
    warden_lock();
    return result;
}

static int sync_journal(struct warden *warden, bool *ret_open_files)
{
    TRY(traps_sync(ret_open_files));
    return claims_are_due(warden) ? claim_files(warden, CLAIM_JOURNAL, NULL) : 0;
}

/* The journal must be up to date. What is open for writing is saved anew, and must hold still. */
static int set_mark(struct desk *desk, enum mark_kind kind, const char *name, bool open_files)
{
    int result = open_files ? stop_agent(desk) : 0;
    if (result == 0 && open_files)
        result = traps_sync(&open_files);
    if (result == 0)
        result = desk->warden->watched ? traps_mark(kind, name) : log_mark(kind, name);
    freeze_end(&desk->frozen);
    return result;
}

/* Unlike a checkpoint, it does not wait for the disk. */
static int mark_prompt(struct desk *desk, const struct message *request, bool from_hook)
{
    const char *words;
    bool open_files;
    if (record_get(&request->record, 0, "s", &words) < 0 || strlen(words) > LONGEST_NAME)
        return fail(EINVAL, "a prompt's label has at most %d bytes", LONGEST_NAME);
    if (desk->prompts >= MOST_PROMPTS)
        return fail(EDQUOT, "one run marks at most %d prompts (resume it)", MOST_PROMPTS);
    desk->has_hook |= from_hook;
    if (desk->has_hook && !from_hook)
        return 0;
    TRY(sync_journal(desk->warden, &open_files));
    if (!*words && !desk->labelled && log_results() == desk->results)
        return 0;
    desk->prompts++;
    TRY(set_mark(desk, MARK_PROMPT, words, open_files));
    desk->labelled = *words;
    desk->results = log_results();
    return 0;
}

static int serve_prompt(struct desk *desk, struct client *client, const struct message *request)
{
    return mark_prompt(desk, request, true);
}

static int serve_line(struct desk *desk, struct client *client, const struct message *request)
{
    return mark_prompt(desk, request, false);
}

static int checkpoint(struct desk *desk, struct client *client, const struct message *request)
{
    const char *name;
    bool open_files;
    if (record_get(&request->record, 0, "s", &name) < 0 || strlen(name) > LONGEST_NAME)
        return fail(EINVAL, "a checkpoint's name has at most %d bytes", LONGEST_NAME);
    if (desk->checkpoints++ >= MOST_CHECKPOINTS)
        return fail(EDQUOT, "one run takes at most %d checkpoints (resume it)", MOST_CHECKPOINTS);
    TRY(sync_journal(desk->warden, &open_files));
    TRY(set_mark(desk, MARK_CHECKPOINT, name, open_files));
    monitor_audit("checkpoint", name, "");
    const int result = versions_sync(desk->warden);
    if (result == 0 && log_sync(false) < 0)
        return fail(errno, "cannot write the journal to the disk: %m");
    return result < 0 ? result : 0;
}

static int freeze(struct desk *desk, struct client *client, const struct message *request)
{
    bool open_files;
    TRY(stop_agent(desk));
    desk->freezer = client->connection;
    monitor_audit("freeze", "", "");
    TRY(traps_sync(&open_files));
    return claim_and_return(desk->warden, CLAIM_RETURN, NULL);
}

static int thaw(struct desk *desk, const struct strings *lent)
{
    struct warden *warden = desk->warden;
    warden->thawer = TAKE(desk->freezer, -1);
    sessions_thawed();
    int result = zones_grant(warden);
    if (result == 0)
        result = loans_resume(warden, lent);
    if (result == 0)
        result = traps_start_over();
    if (result == 0 && !warden->watched)
        veils_look(warden);
    warden->thawer = -1;
    if (result < 0)
        desk_fail(desk);
    else
        freeze_end(&desk->frozen);
    return result;
}

static int serve_thaw(struct desk *desk, struct client *client, const struct message *request)
{
    AUTO_PLAN struct plan plan = {0};
    TRY(request_plan(request->fd_count ? request->fd[0] : -1, &plan));
    return thaw(desk, &plan.lent);
}

static int cover_replaced(struct warden *warden)
{
    TRY(lasting_check_points(warden));
    const int count = ASK("replaced");
    if (count <= 0)
        return count;
    TRY(table_load(warden));
    for (size_t i = warden->zones.count; i-- > 0;)
        if (warden->zones.item[i]->fresh)
            TRY(grants_scan(warden, warden->zones.item[i]));
    TRY(ASK("attach"));
    holding_show_again();
    return 0;
}

int desk_cover_replaced(struct desk *desk)
{
    const int result = cover_replaced(desk->warden);
    if (result < 0 && result != -ESHUTDOWN) {
        notify(desk->warden->connection, "%s", failure());
        desk_fail(desk);
    }
    return result;
}

/* Hidden files in a zone that was opened up are still to be covered, so stopping is no option. */
static int serve_rezone(struct desk *desk, struct client *client, const struct message *request)
{
    AUTO_BUF struct buf plan = {0};
    int result = request->fd_count ? sealed_file_read(request->fd[0], PLAN_BYTES, &plan) : -EBADMSG;
    if (result < 0)
        return fail(result, "cannot read the plan: %m");
    TRY(desk_cover_replaced(desk));
    TRY(ASK("rezone", .list = &plan));
    result = table_load(desk->warden);
    if (result == 0)
        result = zones_grant(desk->warden);
    if (result == 0)
        result = ASK("attach");
    if (result < 0)
        desk_fail(desk);
    return result;
}

/* To hide more needs no freeze. */
static int serve_cover(struct desk *desk, struct client *client, const struct message *request)
{
    AUTO_PLAN struct plan plan = {0};
    TRY(request_plan(request->fd_count ? request->fd[0] : -1, &plan));
    for (size_t i = 0; i < plan.zone_count; i++)
        if (plan.zones[i].kind != ZONE_HIDE)
            return fail(EINVAL, "that request only hides");
    return serve_rezone(desk, client, request);
}

static int serve_sync(struct desk *desk, struct client *client, const struct message *request)
{
    bool open_files;
    return desk->freezer >= 0 ? 0 : sync_journal(desk->warden, &open_files);
}

static int serve_guarded(struct desk *desk, struct client *client, const struct message *request)
{
    return traps_sync_guarded();
}

static void audit_session(const struct client *client, const char *event)
{
    AUTO_FREE char *who = xprintf("%u", client->uid);
    monitor_audit(event, who, client->session == SESSION_DIRECT ? "direct" : "inside");
}

static int enter(struct desk *desk, struct client *client, const struct message *request)
{
    int direct;
    if (record_get(&request->record, 0, "i", &direct) < 0 || client->session ||
        (direct && client->uid != ROOT))
        return fail(EINVAL,
                    "only root starts a direct session, and a connection holds one session");
    const enum session_kind kind = direct ? SESSION_DIRECT : SESSION_INSIDE;
    TRY(session_enter(desk->warden, kind));
    client->session = kind;
    audit_session(client, "enter");
    AUTO_BUF struct buf limits = {0};
    limits_write(&desk->warden->plan->limits, &limits);
    channel_send(client->connection, &limits, NULL, 0);
    return 0;
}

static int leave(struct desk *desk, struct client *client, const struct message *request)
{
    if (!client->session)
        return 0;
    audit_session(client, "leave");
    return session_leave(desk->warden, TAKE(client->session, NO_SESSION), desk->freezer < 0);
}

static int approve(struct desk *desk, struct client *client, const struct message *request)
{
    struct warden *warden = desk->warden;
    const char *path;
    int64_t since;
    struct node node;
    bool open_files;
    if (record_get(&request->record, 0, "sl", &path, &since) < 0 || *path != '/' ||
        !warden->watched)
        return fail(EINVAL,
                    "only a watched context can have a program approved, by its absolute path");
    TRY(traps_sync(&open_files));
    AUTO_CLOSE int fd =
        locate_open(warden, (struct way){warden->usher, AT_FDCWD, path, .follow = true});
    if (fd < 0)
        return fail(fd, "cannot approve %s: %m", path);
    if (!program_needs_approval(fd, &node))
        return 0;
    if (node.changed > since)
        return fail(ESTALE, "%s has changed since the question (ask again)", path);
    return program_approve(fd, &node);
}

/* The prefix shows that it is the owner's word, not root's. */
static int serve_audit(struct desk *desk, struct client *client, const struct message *request)
{
    const char *event, *subject, *detail;
    if (record_get(&request->record, 0, "sss", &event, &subject, &detail) < 0)
        return fail(EINVAL, "that is no event for the audit trail");
    AUTO_FREE char *name = xprintf("broker-%.64s", event);
    const int result = monitor_audit(name, subject, detail);
    if (result == -EDQUOT)
        return fail(result, "this run's share of the audit trail is used up (resume the context)");
    return result;
}

static int end(struct desk *desk, struct client *client, const struct message *request)
{
    desk->ends = true;
    desk->asker = client->connection;
    return 0;
}

/* NOLINTEND(misc-unused-parameters) */

enum { FOR_AGENT = 1, IF_FROZEN = 2, FOR_FREEZER = 4 };

/* All that the warden can be asked. The owner and root may ask any of it. */
static const struct {
    const char *key;
    int (*serve)(struct desk *desk, struct client *client, const struct message *request);
    unsigned terms;
} requests[] = {
    {"end", end, IF_FROZEN},
    {"sync", serve_sync, IF_FROZEN},
    {"guarded", serve_guarded, 0},
    {"checkpoint", checkpoint, FOR_AGENT},
    {"freeze", freeze, 0},
    {"rezone", serve_rezone, FOR_FREEZER},
    {"cover", serve_cover, 0},
    {"thaw", serve_thaw, FOR_FREEZER},
    {"approve", approve, 0},
    {"audit", serve_audit, IF_FROZEN},
    {"enter", enter, FOR_AGENT},
    {"leave", leave, FOR_AGENT | IF_FROZEN},
    {"prompt", serve_prompt, FOR_AGENT},
    {"line", serve_line, FOR_AGENT},
};

static int dispatch(struct desk *desk, struct client *client, const struct message *request)
{
    for (size_t i = 0; i < COUNT(requests); i++) {
        const unsigned terms = requests[i].terms;
        if (!record_is(&request->record, requests[i].key))
            continue;
        if (client->uid == desk->warden->who.account.uid && !(terms & FOR_AGENT))
            return fail(EPERM, "only the context's owner may ask that");
        if (terms & FOR_FREEZER && desk->freezer != client->connection)
            return fail(EINVAL, "that request needs a freeze first");
        if (desk->freezer >= 0 && !(terms & (IF_FROZEN | FOR_FREEZER)))
            return fail(EBUSY,
                        "the context is frozen for another command (try again when it is done)");
        return requests[i].serve(desk, client, request);
    }
    return fail(EINVAL, "the keeper knows no request \"%.64s\" (end the context and resume it)",
                request->record.key);
}

void request_serve(struct desk *desk, struct client *client, const struct message *request)
{
    int result = dispatch(desk, client, request);
    if (desk->asker != client->connection)
        answer(client->connection, result);
}

void request_hang_up(struct desk *desk, struct client *client)
{
    if (desk->freezer == client->connection)
        thaw(desk, &(struct strings){0});
    leave(desk, client, NULL);
}
