#include "warden/loop.h"

#include "base/error.h"
#include "base/text.h"
#include "format/reply.h"
#include "warden/access/lock.h"
#include "warden/access/monitor.h"
#include "warden/grant/programs.h"
#include "warden/record/claim.h"
#include "warden/trap/traps.h"

#include <poll.h>
#include <signal.h>
#include <sys/socket.h>

/* The agent has places of its own, so that it cannot crowd out its owner. */
enum { MOST_CLIENTS = 64 };
enum {
    AT_TRAPS,
    AT_BELL,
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

static volatile sig_atomic_t keeper_pid, dismissed;

static void on_term(int number, siginfo_t *info, void *unused)
{
    (void)unused;
    if (info->si_code == SI_USER && info->si_pid == keeper_pid)
        dismissed = number;
}

void loop_hear_keeper(pid_t keeper)
{
    sigset_t term;
    sigemptyset(&term);
    sigaddset(&term, SIGTERM);
    keeper_pid = keeper;
    sigaction(SIGTERM,
              &(struct sigaction){.sa_sigaction = on_term, .sa_flags = SA_RESTART | SA_SIGINFO},
              NULL);
    pthread_sigmask(SIG_UNBLOCK, &term, NULL);
}

static void serve_client(struct desk *desk, int at)
{
    AUTO_MESSAGE struct message request = {0};
    if (channel_receive(watch[at].fd, &request) > 0) {
        request_serve(desk, &clients[at], &request);
        return;
    }
    request_hang_up(desk, &clients[at]);
    if (at == AT_CREATOR) {
        desk->warden->connection = -1;
        desk->ends |= !desk->warden->plan->detached;
    }
    close_at(&watch[at].fd);
}

static void accept_client(const struct identity *who)
{
    AUTO_CLOSE int connection =
        accept4(watch[AT_LISTENER].fd, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);
    uid_t peer;
    if (connection < 0 || channel_peer(connection, &peer) < 0)
        return;
    const bool is_agent = peer == who->account.uid;
    if (peer != ROOT && peer != who->owner.uid && !is_agent) {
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

static void tick(struct desk *desk)
{
    static int64_t next_tick, next_claim;
    struct warden *warden = desk->warden;
    const int64_t now = time_steady();
    if (!next_tick)
        next_tick = now + TICK;
    if (now < next_tick)
        return;
    next_tick = now + TICK;
    programs_check();
    if (desk->freezer < 0)
        traps_tick();
    const int result = desk_cover_replaced(desk);
    /* What no trap shows is tagged as soon as a twentieth of one processor allows. */
    if (result == 0 && now >= next_claim && desk->freezer < 0) {
        if (claims_are_due(warden))
            claim_files(warden, CLAIM_TAG, NULL);
        sessions_rest(warden);
        next_claim = now + 20 * (time_steady() - now);
    }
}

/* While the context is frozen, no trap is answered. */
static int await(const struct desk *desk)
{
    const bool frozen = desk->freezer >= 0;
    const int64_t pause = frozen ? -1 : traps_work(watch[AT_BELL].revents);
    const struct timespec timeout = {0, pause < 0 || pause > TICK ? TICK : pause};
    watch[AT_TRAPS].fd = frozen ? -1 : traps_wakeup();
    watch[AT_BELL].fd = frozen ? -1 : traps_bell();
    watch[AT_BROKER].fd = frozen || !desk->warden->watched ? -1 : desk->warden->broker;
    if (!frozen)
        warden_unlock();
    const int result = or_errno(ppoll(watch, WATCHES, &timeout, NULL));
    if (!frozen)
        warden_lock();
    return result;
}

void loop_run(struct desk *desk, int listener)
{
    const struct warden *warden = desk->warden;
    for (int i = 0; i < WATCHES; i++)
        watch[i] = (struct pollfd){.fd = -1, .events = POLLIN};
    watch[AT_LISTENER].fd = listener;
    watch[AT_CREATOR].fd = warden->connection;
    clients[AT_CREATOR] = (struct client){warden->connection, warden->who.owner.uid, NO_SESSION};
    while (!desk->ends && !dismissed) {
        const int result = await(desk);
        if (result < 0 && result != -EINTR) {
            fail_with(result, "the warden cannot wait: %m");
            desk_fail(desk);
        }
        if (result < 0)
            continue;
        if (watch[AT_BROKER].revents)
            traps_hear_broker();
        for (int i = AT_CREATOR; i < WATCHES && !desk->ends; i++)
            if (watch[i].revents)
                serve_client(desk, i);
        if (watch[AT_LISTENER].revents)
            accept_client(&warden->who);
        if (!desk->ends)
            tick(desk);
    }
}
