#include "root/keeper.h"

#include "base/error.h"
#include "base/text.h"
#include "root/audit.h"
#include "root/caller.h"
#include "root/end.h"
#include "root/launch.h"
#include "root/login.h"
#include "root/programs.h"
#include "root/requests.h"
#include "root/rezone.h"
#include "root/sweep.h"
#include "root/warden/versions.h"
#include "root/warden/warden.h"

#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/socket.h>
#include <time.h>
#include <unistd.h>

/* The agent has places of its own, so that it cannot crowd out its owner. */
enum { MOST_CLIENTS = 64 };
enum {
    AT_INIT,
    AT_GATE,
    AT_WARDEN,
    AT_BROKER,
    AT_LISTENER,
    AT_CREATOR,
    AT_OWNER,
    AT_AGENT = AT_OWNER + MOST_CLIENTS,
    WATCHES = AT_AGENT + MOST_CLIENTS
};
#define TICK (NANOSECONDS / 10)

static struct pollfd watch[WATCHES];
static struct client clients[WATCHES];

static timer_t deadline;
static volatile sig_atomic_t terminated;

/* SIGTERM comes from destroy and at the expiry. The agent can make us wait, as by sending a socket
 * that lingers when closed. So it is killed right here, and the signal is repeated to end waits. */
static void on_term(int number)
{
    const int saved = errno;
    terminated = number;
    signal_pidfd(watch[AT_INIT].fd, SIGKILL);
    timer_settime(deadline, 0, &(struct itimerspec){.it_value.tv_nsec = TICK}, NULL);
    errno = saved;
}

static void mask_term(int how)
{
    sigset_t term;
    sigemptyset(&term);
    sigaddset(&term, SIGTERM);
    pthread_sigmask(how, &term, NULL);
}

static void serve_client(struct keeper *keeper, int at)
{
    struct live *live = &keeper->live;
    AUTO_MESSAGE struct message request = {0};
    if (channel_receive(watch[at].fd, &request) > 0) {
        request_serve(keeper, &clients[at], &request);
        return;
    }
    request_hang_up(keeper, &clients[at]);
    if (at == AT_CREATOR) {
        live->connection = -1;
        if (!live->plan->detached)
            keeper->why = "destroyed";
    }
    close_at(&watch[at].fd);
}

static void accept_client(struct keeper *keeper)
{
    AUTO_CLOSE int connection =
        accept4(watch[AT_LISTENER].fd, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);
    uid_t peer;
    if (connection < 0 || channel_peer(connection, &peer) < 0)
        return;
    const bool is_agent = peer == keeper->live.account.uid;
    if (peer != ROOT && peer != keeper->live.owner.uid && !is_agent) {
        answer(connection, fail(EPERM, "only the context's owner may ask its keeper"));
        return;
    }
    for (int i = is_agent ? AT_AGENT : AT_OWNER; i < (is_agent ? WATCHES : AT_AGENT); i++) {
        if (watch[i].fd < 0) {
            clients[i] = (struct client){connection, peer, NO_SESSION};
            watch[i].fd = TAKE_FD(connection);
            return;
        }
    }
    answer(connection,
           fail(EBUSY, "%d commands use this context already (try again)", MOST_CLIENTS));
}

static void tick(struct keeper *keeper)
{
    static int64_t next_tick, next_sweep;
    struct live *live = &keeper->live;
    int64_t now = time_steady();
    if (!next_tick)
        next_tick = now + TICK;
    if (now < next_tick)
        return;
    next_tick = now + TICK;
    programs_check(live);
    if (rezone_replaced(live) < 0) {
        notify(live->connection, "%s", failure());
        keeper->why = "failed";
    }
    /* What no warden sees is tagged as soon as a twentieth of one processor allows. */
    if (now >= next_sweep && keeper->freezer < 0) {
        if (!live->warden || live->direct)
            sweep_live(live, SWEEP_TAG);
        sessions_rest(live);
        next_sweep = now + 20 * (time_steady() - now);
    }
}

/* While the context is frozen, the warden gets no turn. */
static int await(struct keeper *keeper)
{
    const bool frozen = keeper->freezer >= 0;
    int64_t pause = frozen ? -1 : warden_work();
    const struct timespec timeout = {0, pause < 0 || pause > TICK ? TICK : pause};
    watch[AT_WARDEN].fd = frozen ? -1 : warden_wakeup();
    watch[AT_BROKER].fd = frozen || !keeper->live.warden ? -1 : keeper->live.broker;
    if (!frozen)
        warden_unlock();
    int result = TEMP_FAILURE_RETRY(ppoll(watch, WATCHES, &timeout, NULL));
    if (!frozen)
        warden_lock();
    return result;
}

static void serve(struct keeper *keeper)
{
    const struct itimerspec expiry = {.it_value.tv_sec = keeper->live.account.expires};
    timer_settime(deadline, TIMER_ABSTIME, &expiry, NULL);
    sigaction(SIGTERM, &(struct sigaction){.sa_handler = on_term, .sa_flags = SA_RESTART}, NULL);
    mask_term(SIG_UNBLOCK);
    while (!keeper->why && !terminated) {
        if (await(keeper) < 0 || watch[AT_INIT].revents || watch[AT_GATE].revents)
            keeper->why = "failed";
        if (watch[AT_BROKER].revents)
            warden_hear_broker();
        for (int i = AT_CREATOR; i < WATCHES && !keeper->why; i++)
            if (watch[i].revents)
                serve_client(keeper, i);
        if (watch[AT_LISTENER].revents)
            accept_client(keeper);
        tick(keeper);
    }
    mask_term(SIG_BLOCK);
    if (terminated)
        keeper->why = time_now() / NANOSECONDS >= expiry.it_value.tv_sec ? "expired" : "destroyed";
}

static int start(struct keeper *keeper)
{
    struct live *live = &keeper->live;
    for (int i = 0; i < WATCHES; i++)
        watch[i] = (struct pollfd){.fd = -1, .events = POLLIN};
    struct sigevent term = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGTERM};
    if (timer_create(CLOCK_REALTIME, &term, &deadline) < 0)
        return fail(errno, "cannot make a timer: %m (raise ulimit -i)");
    TRY(config_admit(live->config, &live->owner));
    contexts_collect(live->connection, &live->owner, false, false, false);
    AUTO_CLOSE int broker_socket = -1;
    TRY(launch(live, &watch[AT_LISTENER].fd, &broker_socket));
    watch[AT_INIT].fd = live->init;
    watch[AT_GATE].fd = live->gate_process;
    watch[AT_CREATOR].fd = live->connection;
    clients[AT_CREATOR] = (struct client){live->connection, live->owner.uid, NO_SESSION};
    AUTO_BUF struct buf ready = {0};
    record_add(&ready, "ready", "susl", live->account.name, live->account.uid,
               live->basic ? "basic" : "full", live->account.expires);
    const int result = channel_offer(live->connection, &ready, &broker_socket, 1);
    return result < 0 ? fail(result, "cannot tell the command that the context is ready: %m") : 0;
}

static int stop(struct keeper *keeper)
{
    struct live *live = &keeper->live;
    launch_stop(live);
    /* The session's modules may still look the account up, but no agent must outlive them. */
    if (live->ledger.fd >= 0 && live->exposed)
        processes_kill(live->account.uid, true);
    live->shares_journal = keeper->freezer >= 0;
    if (keeper->freezer < 0 && warden_finish() < 0)
        notify(live->connection, "%s", failure());
    login_close();
    if (live->ledger.fd < 0)
        return 0;
    TRY(context_end(live, keeper->why ? keeper->why : "failed"));
    if (versions_sync(live) < 0)
        notify(live->connection, "%s", failure());
    return 0;
}

int keep(int connection, const struct user *caller, struct message *request)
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

    if (request->fd_count == 3) {
        live->broker = TAKE_FD(request->fd[1]);
        live->gate_broker = TAKE_FD(request->fd[2]);
    }
    int result = request_plan(request, &plan);
    live->account.owner = caller->uid;
    memcpy(live->account.context, plan.context, UUID_SIZE);
    if (result == 0)
        result = config_load(&config);
    if (result == 0)
        result = start(&keeper);
    if (result < 0) {
        AUTO_FREE char *cause = xstrdup(failure());
        audit(&live->account, "refuse", "start", "%s", cause);
        if (stop(&keeper) < 0)
            notify(connection, "%s", failure());
        answer(connection, fail(result, "%s", cause));
        return result;
    }
    serve(&keeper);
    result = stop(&keeper);
    /* The creator may ask for the end only because SIGTERM killed its command, so it is told why.
     */
    if (terminated && keeper.asker == live->connection)
        keeper.asker = -1;
    if (keeper.asker >= 0)
        answer(keeper.asker, result);
    else if (result < 0)
        notify(live->connection, "%s", failure());
    if (keeper.asker != live->connection)
        tell(live->connection, "ended", keeper.why);
    return result;
}
