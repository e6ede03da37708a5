/* agentuser-warden: hears the agent's calls and everyone's requests, and keeps the journal. It has
 * no privilege (warden/access/ids.h), and asks the keeper for what needs any (format/monitor.h). */
#include "base/error.h"
#include "base/landlock.h"
#include "format/reply.h"
#include "warden/access/files.h"
#include "warden/access/ids.h"
#include "warden/access/lasting.h"
#include "warden/access/lock.h"
#include "warden/access/monitor.h"
#include "warden/grant/loans.h"
#include "warden/grant/table.h"
#include "warden/guard/veils.h"
#include "warden/leftovers.h"
#include "warden/loop.h"
#include "warden/record/claim.h"
#include "warden/record/dates.h"
#include "warden/record/log.h"
#include "warden/record/versions.h"
#include "warden/trap/traps.h"

#include <unistd.h>

static struct warden warden = {.store = -1, .connection = -1, .thawer = -1, .broker = -1};
static int plan_file = -1;
static pid_t keeper;
static int has_cgroup;

/* This is all that is read as root, and root wrote it. */
static int hear_start(void)
{
    AUTO_MESSAGE struct message start = {0};
    AUTO_BUF struct buf text = {0};
    const char *store;
    int basic;
    if (channel_receive(WARDEN_CHANNEL, &start) <= 0 || start.fd_count < 2)
        return -EBADMSG;
    TRY(record_get(&start.record, 0, "iiiuis", &warden.usher, &warden.gate, &basic, &warden.watch,
                   &has_cgroup, &store));
    TRY(sealed_file_read(start.fd[0], PLAN_BYTES, &text));
    struct record_reader reader = record_reader(&text, false);
    struct record record;
    while (record_next(&reader, &record) > 0)
        TRY(identity_read(&record, &warden.who));
    warden.store_path = xstrdup(store);
    warden.basic = warden.exposed = basic;
    warden.watched = warden.watch;
    warden.connection = TAKE_FD(start.fd[1]);
    plan_file = start.fd_count > 2 ? TAKE_FD(start.fd[2]) : -1;
    return warden.who.account.uid == ROOT ? -EBADMSG : 0;
}

/* Refuses, or tells of, what the plan asks for and cannot have. */
static int check_plan(void)
{
    const struct plan *plan = warden.plan;
    const struct limits *limits = &plan->limits;
    if (!has_cgroup && (limits->memory || limits->cpu))
        notify(warden.connection, "there is no cgroup v2 to use here, so %s%s%s",
               limits->memory ? "the memory cap is for each process" : "",
               limits->memory && limits->cpu ? ", and " : "",
               limits->cpu ? "the agent runs at the lowest priority in place of its cpu cap" : "");
    if (warden.basic)
        notify(warden.connection,
               "namespaces are refused here, so this runs at the basic level: the "
               "agent shares /tmp, sees your processes, and can write where anyone can");
    if (warden.basic && plan->limits.temporary)
        notify(warden.connection, "the tmp limit does not hold at the basic level");
    if (plan->undo && !warden.watched)
        notify(warden.connection, "seccomp notification is not to be had here, so no old versions "
                                  "are saved: only new files can be reverted");
    for (size_t i = 0; !warden.watched && i < warden.zones.count; i++) {
        const struct open_zone *zone = warden.zones.item[i];
        if (zone->flags & (ZONE_SENSITIVE | ZONE_WATCHED))
            return fail(EINVAL,
                        "%s holds sensitive files, and only a watched context can mark what is "
                        "made of them (run with undo)",
                        zone->path);
        if (zone->kind == ZONE_ASK)
            notify(warden.connection,
                   "with no calls trapped nobody can be asked, so %s is protected", zone->path);
    }
    if (!warden.watched && plan->exec == EXEC_ASK)
        notify(warden.connection,
               "with no calls trapped nobody can be asked, so new programs are denied");
    if (!scope_is_supported() && !plan->own_network)
        notify(warden.connection, "this kernel has no Landlock scopes (Linux 6.12), so the agent "
                                  "can reach abstract sockets such as X11's");
    return 0;
}

static int release_usher(int usher)
{
    AUTO_MESSAGE struct message reply = {0};
    const char *text = "the context's first process died";
    if (channel_receive(usher, &reply) <= 0 || !record_is(&reply.record, "done")) {
        record_get(&reply.record, 0, "s", &text);
        return fail(EIO, "%s", text);
    }
    TRY(loans_resume(&warden, &warden.plan->lent));
    TRY(log_mark(MARK_START, ""));
    if (warden.watched)
        TRY(traps_start(&warden, reply.fd_count ? TAKE_FD(reply.fd[0]) : -1));
    else
        veils_look(&warden);
    return channel_say(usher, "go", "") < 0 ? fail(EIO, "%s", text) : 0;
}

static int say_ready(int broker_socket)
{
    const struct account *account = &warden.who.account;
    AUTO_BUF struct buf ready = {0};
    record_add(&ready, "ready", "susl", account->name, account->uid,
               warden.basic ? "basic" : "full", account->expires);
    const int result = channel_offer(warden.connection, &ready, &broker_socket, 1);
    return result < 0 ? fail(result, "cannot tell the command that the context is ready: %m") : 0;
}

/* Gives the keeper socket. */
static int start(void)
{
    static struct plan plan;
    AUTO_MESSAGE struct message sockets = {0};
    if (channel_receive(WARDEN_CHANNEL, &sockets) <= 0 || sockets.fd_count < 3)
        _exit(EXIT_OWN_FAILURE);
    warden.broker = sockets.fd_count > 3 ? TAKE_FD(sockets.fd[3]) : -1;
    warden.plan = &plan;
    TRY(request_plan(plan_file, &plan));
    close_at(&plan_file);
    TRY(log_open(&warden));
    TRY(table_load(&warden));
    TRY(check_plan());
    TRY(zones_grant(&warden));
    dates_begin(&warden);
    TRY(release_usher(sockets.fd[1]));
    leftovers_begin(&warden);
    TRY(say_ready(sockets.fd[2]));
    TRY(ASK("ready"));
    return TAKE_FD(sockets.fd[0]);
}

/* The keeper hears the second request only once the agent is dead. */
static void await_death(const struct desk *desk)
{
    const struct plea end = {"end", desk->asker == warden.connection, .text = desk->cause,
                             .fds = &desk->asker, .fd_count = desk->asker >= 0};
    while (monitor_ask(end) == 0)
        continue;
}

/* While the context is frozen, a command of the user's may be appending to the journal. */
static void finish(bool frozen)
{
    if (!frozen && traps_finish() < 0)
        notify(warden.connection, "%s", failure());
    if (claim_and_return(&warden, CLAIM_END, NULL) < 0)
        return; /* The keeper tries again, and tells. */
    lasting_sweep(&warden);
    leftovers_keep(&warden);
    log_mark(MARK_END, "");
    if (!frozen)
        log_release();
    if (versions_sync(&warden) < 0)
        notify(warden.connection, "%s", failure());
}

static void *work(void *unused)
{
    struct desk desk = {&warden, .asker = -1, .freezer = -1};
    (void)unused;
    warden_lock();
    files_set_owners(&warden.who);
    if (plan_file < 0) {
        /* If the user has removed the store, the files still go back. */
        if (log_open(&warden) == 0 && warden.watched && table_load(&warden) == 0)
            traps_take_over(&warden);
    } else {
        const int listener = start();
        if (listener < 0 && listener != -ESHUTDOWN)
            desk_fail(&desk);
        loop_hear_keeper(keeper);
        if (listener >= 0)
            loop_run(&desk, listener);
        await_death(&desk);
    }
    finish(desk.freezer >= 0);
    _exit(EXIT_SUCCESS);
}

int main(void)
{
    if (geteuid() != ROOT || hear_start() < 0) {
        fputs("agentuser-warden: only agentuser starts this program (try agentuser run)\n", stderr);
        return EXIT_OWN_FAILURE;
    }
    keeper = getppid();
    ids_drop(&warden.who, work);
    /* The keeper's next message may be waiting, so this one has no answer. */
    channel_say(WARDEN_CHANNEL, "end", "lsss", INT64_C(0), "", failure(), "");
    _exit(EXIT_OWN_FAILURE);
}
