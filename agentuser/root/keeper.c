#include "root/keeper.h"

#include "base/error.h"
#include "base/journal.h"
#include "base/text.h"
#include "root/caller.h"
#include "root/end.h"
#include "root/grants.h"
#include "root/launch.h"
#include "root/login.h"
#include "root/processes.h"
#include "root/rezone.h"
#include "root/sweep.h"
#include "root/warden/warden.h"

#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <unistd.h>

enum { OWNER_CLIENTS = 32, AGENT_CLIENTS = 8, MOST_CHECKPOINTS = 10000, LONGEST_NAME = 128 };
enum {
    AT_SIGNAL,
    AT_INIT,
    AT_GATE,
    AT_WARDEN,
    AT_LISTENER,
    AT_CREATOR,
    AT_OWNER,
    AT_AGENT = AT_OWNER + OWNER_CLIENTS,
    WATCHES = AT_AGENT + AGENT_CLIENTS
};
#define TICK (NANOSECONDS / 10)

struct keeper {
    struct live live;
    struct pollfd watch[WATCHES];
    const char *why; /* set when the context is to end */
    int asker;       /* the connection that asked for that, or -1 */
    int freezer;     /* the connection that has it frozen, or -1 */
    struct frozen frozen;
    int64_t next_tick, next_sweep;
    unsigned checkpoints;
};

static int take_plan(const struct message *request, struct plan *ret)
{
    AUTO_BUF struct buf text = {0};
    int result = request->fd_count == 1 ? parcel_read(request->fd[0], PLAN_BYTES, &text) : -EBADMSG;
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
    return live->warden ? 0 : sweep_live(live, SWEEP_JOURNAL);
}

static int checkpoint(struct keeper *keeper, const struct record *request)
{
    const char *name;
    bool open_files;
    if (record_get(request, 0, "s", &name) < 0 || strlen(name) > LONGEST_NAME)
        return fail(EINVAL, "a checkpoint's name has at most %d bytes", LONGEST_NAME);
    if (keeper->checkpoints++ >= MOST_CHECKPOINTS)
        return fail(EDQUOT, "one run takes at most %d checkpoints (resume it)", MOST_CHECKPOINTS);
    TRY(sync_journal(&keeper->live, &open_files));
    /* What is open for writing is saved anew, and must hold still for that. */
    int result = open_files ? stop_agent(keeper) : 0;
    if (result == 0 && open_files)
        result = warden_sync(&open_files);
    if (result == 0)
        result = journal_mark(&keeper->live, MARK_CHECKPOINT, name);
    if (result == 0)
        result = warden_new_epoch();
    processes_thaw(&keeper->frozen);
    return result;
}

static int freeze(struct keeper *keeper, int connection)
{
    bool open_files;
    TRY(stop_agent(keeper));
    keeper->freezer = connection;
    TRY(warden_sync(&open_files));
    return sweep_live(&keeper->live, SWEEP_FROZEN);
}

static int thaw(struct keeper *keeper, const struct strings *lent)
{
    struct live *live = &keeper->live;
    keeper->freezer = -1;
    int result = grants_make(live);
    if (result == 0)
        result = grants_lend(live, lent);
    if (result == 0)
        result = warden_new_epoch();
    if (result < 0)
        keeper->why = "failed";
    else
        processes_thaw(&keeper->frozen);
    return result;
}

static int serve_freezer(struct keeper *keeper, const struct message *request)
{
    AUTO_PLAN struct plan plan = {0};
    TRY(take_plan(request, &plan));
    if (record_is(&request->record, "thaw"))
        return thaw(keeper, &plan.lent);
    bool broken = false;
    int result = rezone(&keeper->live, &plan, &broken);
    if (broken)
        keeper->why = "failed";
    return result;
}

static int serve_request(struct keeper *keeper, int connection, const struct message *request)
{
    const struct record *record = &request->record;
    bool open_files;
    if (keeper->freezer == connection && (record_is(record, "thaw") || record_is(record, "rezone")))
        return serve_freezer(keeper, request);
    if (record_is(record, "sync"))
        return keeper->freezer >= 0 ? 0 : sync_journal(&keeper->live, &open_files);
    if (keeper->freezer >= 0)
        return fail(EBUSY, "the context is frozen for another command (try again when it is done)");
    if (record_is(record, "checkpoint"))
        return checkpoint(keeper, record);
    if (record_is(record, "freeze"))
        return freeze(keeper, connection);
    return fail(EINVAL, "the keeper knows no request \"%s\" (end the context and resume it)",
                record->key);
}

static void serve_client(struct keeper *keeper, int *connection, bool is_agent)
{
    struct live *live = &keeper->live;
    AUTO_MESSAGE struct message request = {0};
    if (channel_receive(*connection, &request) <= 0) {
        if (keeper->freezer == *connection)
            thaw(keeper, &(struct strings){0});
        if (*connection == live->connection) {
            live->connection = -1;
            if (!live->plan->detached)
                keeper->why = "destroyed";
        }
        close_at(connection);
    } else if (is_agent && !record_is(&request.record, "checkpoint")) {
        answer(*connection, fail(EPERM, "only the context's owner may ask that"));
    } else if (record_is(&request.record, "end")) {
        keeper->why = "destroyed";
        keeper->asker = *connection;
    } else {
        answer(*connection, serve_request(keeper, *connection, &request));
    }
}

static void accept_client(struct keeper *keeper)
{
    AUTO_CLOSE int connection =
        accept4(keeper->watch[AT_LISTENER].fd, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);
    uid_t peer;
    if (connection < 0 || channel_peer(connection, &peer) < 0)
        return;
    const bool is_agent = peer == keeper->live.account.uid;
    if (peer != ROOT && peer != keeper->live.owner.uid && !is_agent) {
        answer(connection, fail(EPERM, "only the context's owner may ask its keeper"));
        return;
    }
    for (int i = is_agent ? AT_AGENT : AT_OWNER; i < (is_agent ? WATCHES : AT_AGENT); i++) {
        if (keeper->watch[i].fd < 0) {
            keeper->watch[i].fd = TAKE_FD(connection);
            return;
        }
    }
    answer(connection, fail(EBUSY, "%d commands use this context already (try again)",
                            is_agent ? AGENT_CLIENTS : OWNER_CLIENTS));
}

static void tick(struct keeper *keeper)
{
    struct live *live = &keeper->live;
    int64_t now = time_steady();
    if (now < keeper->next_tick)
        return;
    keeper->next_tick = now + TICK;
    if (time_now() / NANOSECONDS >= live->account.expires)
        keeper->why = "expired";
    if (rezone_replaced(live) < 0) {
        notify(live->connection, "%s", failure());
        keeper->why = "failed";
    }
    /* With no warden, tags follow as closely as a twentieth of one processor allows. */
    if (!live->warden && now >= keeper->next_sweep && keeper->freezer < 0) {
        sweep_live(live, SWEEP_TAG);
        keeper->next_sweep = now + 20 * (time_steady() - now);
    }
}

/* While the context is frozen, the warden gets no turn. */
static int await(struct keeper *keeper)
{
    const bool frozen = keeper->freezer >= 0;
    int64_t pause = frozen ? -1 : warden_work();
    const struct timespec timeout = {0, pause < 0 || pause > TICK ? TICK : pause};
    keeper->watch[AT_WARDEN].fd = frozen ? -1 : warden_wakeup();
    if (!frozen)
        warden_unlock();
    int result = TEMP_FAILURE_RETRY(ppoll(keeper->watch, WATCHES, &timeout, NULL));
    if (!frozen)
        warden_lock();
    return result;
}

static void serve(struct keeper *keeper)
{
    struct pollfd *watch = keeper->watch;
    keeper->next_tick = time_steady() + TICK;
    while (!keeper->why) {
        if (await(keeper) < 0 || watch[AT_INIT].revents || watch[AT_GATE].revents)
            keeper->why = "failed";
        if (watch[AT_SIGNAL].revents)
            keeper->why = "destroyed";

        for (int i = AT_CREATOR; i < WATCHES && !keeper->why; i++)
            if (watch[i].revents)
                serve_client(keeper, &watch[i].fd, i >= AT_AGENT);
        if (watch[AT_LISTENER].revents)
            accept_client(keeper);
        tick(keeper);
    }
}

static int start(struct keeper *keeper)
{
    struct live *live = &keeper->live;
    struct pollfd *watch = keeper->watch;
    for (int i = 0; i < WATCHES; i++)
        watch[i] = (struct pollfd){.fd = -1, .events = POLLIN};
    sigset_t term;
    sigemptyset(&term);
    sigaddset(&term, SIGTERM);
    watch[AT_SIGNAL].fd = signalfd(-1, &term, SFD_CLOEXEC);
    if (watch[AT_SIGNAL].fd < 0)
        return fail(errno, "cannot watch for signals: %m");
    TRY(config_admit(live->config, &live->owner));
    contexts_collect(live->connection, &live->owner, false, false, false);
    TRY(launch(live, &watch[AT_LISTENER].fd));
    watch[AT_INIT].fd = live->init;
    watch[AT_GATE].fd = live->gate_process;
    watch[AT_CREATOR].fd = live->connection;
    channel_say(live->connection, "ready", "susl", live->account.name, live->account.uid,
                live->basic ? "basic" : "full", live->account.expires);
    return 0;
}

static int stop(struct keeper *keeper)
{
    struct live *live = &keeper->live;
    launch_stop(live);
    /* The session's modules may still look the account up, but no agent must outlive them. */
    if (live->ledger.fd >= 0 && live->basic)
        processes_kill(live->account.uid);
    bool open_files;
    if (keeper->freezer < 0 && warden_sync(&open_files) < 0)
        notify(live->connection, "%s", failure());
    login_close();
    return live->ledger.fd >= 0 ? context_end(live) : 0;
}

int keep(int connection, const struct user *caller, const struct message *request)
{
    /* These last as long as the process. */
    static struct config config;
    static struct plan plan;
    static struct keeper keeper = {.live = LIVE_INIT, .asker = -1, .freezer = -1};
    struct live *live = &keeper.live;
    live->owner = *caller;
    live->config = &config;
    live->plan = &plan;
    live->connection = connection;

    int result = take_plan(request, &plan);
    if (result == 0)
        result = config_load(&config);
    if (result == 0)
        result = start(&keeper);
    if (result < 0) {
        AUTO_FREE char *cause = xstrdup(failure());
        if (stop(&keeper) < 0)
            notify(connection, "%s", failure());
        answer(connection, fail(result, "%s", cause));
        return result;
    }
    serve(&keeper);
    result = stop(&keeper);
    if (keeper.asker >= 0)
        answer(keeper.asker, result);
    else if (result < 0)
        notify(live->connection, "%s", failure());
    if (keeper.asker != live->connection)
        channel_say(live->connection, "ended", "s", keeper.why);
    return result;
}
