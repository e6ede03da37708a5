#include "root/serve.h"

#include "base/error.h"
#include "base/text.h"
#include "format/reply.h"
#include "format/service.h"
#include "root/account/login.h"
#include "root/end.h"
#include "root/launch.h"
#include "root/self/audit.h"
#include "root/warden.h"

#include <signal.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define TICK (NANOSECONDS / 10)

static timer_t deadline;
static volatile sig_atomic_t terminated, first_process = -1;

/* SIGTERM comes from destroy and at the expiry. A request can make us wait, as by bringing a socket
 * that lingers when closed. So the agent is killed right here, and the signal is repeated. */
static void on_term(int number)
{
    const int saved = errno;
    terminated = number;
    signal_pidfd(first_process, SIGKILL);
    timer_settime(deadline, 0, &(struct itimerspec){.it_value.tv_nsec = TICK}, NULL);
    errno = saved;
}

static void serve(struct keeper *keeper)
{
    enum { AT_WARDEN, AT_INIT, AT_GATE, AT_CREATOR, WATCHES };
    const struct itimerspec expiry = {.it_value.tv_sec = keeper->who.account.expires};
    first_process = keeper->init.pidfd;
    timer_settime(deadline, TIMER_ABSTIME, &expiry, NULL);
    signal_hear(SIGTERM, on_term);
    while (!keeper->why && !terminated) {
        /* The warden reads the creator's connection. We only see it close. */
        struct pollfd watch[WATCHES] = {
            [AT_INIT] = {keeper->init.pidfd, POLLIN, 0},
            [AT_GATE] = {keeper->gate.pidfd, POLLIN, 0},
            [AT_CREATOR] = {keeper->plan->detached ? -1 : keeper->connection, 0, 0}};
        const bool attends = warden_attend(keeper, watch, WATCHES);
        if (!attends && keeper->ready)
            notify(keeper->connection, "the context's warden was killed or has failed");
        if (!attends)
            signal_pidfd(keeper->warden.pidfd, SIGKILL);
        if (!attends || watch[AT_INIT].revents || watch[AT_GATE].revents)
            keeper->why = "failed";
        else if (watch[AT_CREATOR].revents)
            keeper->why = "destroyed";
    }
    signal_hear(SIGTERM, NULL);
    if (terminated)
        keeper->why = time_now() / NANOSECONDS >= expiry.it_value.tv_sec ? "expired" : "destroyed";
}

static int start(struct keeper *keeper, struct message *request, struct plan *plan,
                 struct admin_config *config)
{
    AUTO_BUF struct buf text = {0};
    const int result =
        request->fd_count > 0 ? sealed_file_read(request->fd[0], PLAN_BYTES, &text) : -EBADMSG;
    if (result < 0)
        return fail(result, "cannot read the plan: %m");
    if (request->fd_count == 3) {
        keeper->broker = TAKE_FD(request->fd[1]);
        keeper->gate_broker = TAKE_FD(request->fd[2]);
    }
    TRY(plan_read(&text, plan));
    /* Without undo, the view spares more than the traps cost. */
    keeper->watched = (plan->undo || plan_wants_view(plan)) && request->record.count == 0;
    memcpy(keeper->who.account.context, plan->context, UUID_SIZE);
    TRY(admin_config_load(config, keeper->who.owner.uid));
    struct sigevent term = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGTERM};
    if (timer_create(CLOCK_REALTIME, &term, &deadline) < 0)
        return fail(errno, "cannot make a timer: %m (raise ulimit -i)");
    TRY(admin_config_admit(config, &keeper->who.owner));
    for (size_t i = 0; i < plan->services.count; i++)
        if (service_is_listed(&config->denied, plan->services.item[i]))
            return fail(EPERM, "%s: the administrator forbids that", plan->services.item[i]);
    contexts_end(keeper->connection, &keeper->who.owner, (struct ending){0});
    return launch(keeper, request->fd[0]);
}

static int stop(struct keeper *keeper)
{
    /* The session's modules may still look the account up, but no agent must outlive them. */
    if (keeper->ledger.fd >= 0)
        context_kill(keeper);
    login_close();
    return keeper->ledger.fd < 0 ? 0 : context_end(keeper, keeper->why ? keeper->why : "failed");
}

/* With no cause yet, the warden may still tell one while it is seen off. */
static int refuse(struct keeper *keeper)
{
    static const char unknown[] = "the context's first process died";
    audit(&keeper->who.account, "refuse", "start", "%s", keeper->cause ? keeper->cause : unknown);
    if (stop(keeper) < 0)
        notify(keeper->connection, "%s", failure());
    const int result = fail(EIO, "%s", keeper->cause ? keeper->cause : unknown);
    answer(keeper->connection, result);
    return result;
}

int keep(int connection, const struct user *caller, struct message *request)
{
    /* These last as long as the process. */
    static struct admin_config config;
    static struct plan plan;
    static struct keeper keeper = KEEPER_INIT;
    keeper.who.owner = *caller;
    keeper.who.account.owner = caller->uid;
    keeper.config = &config;
    keeper.plan = &plan;
    keeper.connection = connection;
    int result = start(&keeper, request, &plan, &config);
    if (result < 0)
        keeper.cause = xstrdup(failure());
    else
        serve(&keeper);
    if (result < 0 || !keeper.ready)
        return refuse(&keeper);
    result = stop(&keeper);
    /* The creator may ask for the end only because SIGTERM killed its command, so it is told why.
     */
    if (terminated && keeper.asker == connection)
        keeper.asker = -1;
    if (keeper.asker >= 0)
        answer(keeper.asker, result);
    else if (result < 0)
        notify(connection, "%s", failure());
    if (keeper.asker != connection)
        tell(connection, "ended", keeper.why);
    /* The witness takes milliseconds to close, in which we are to keep no file system busy. */
    dup2(keeper.witness, STDIN_FILENO);
    closefrom(STDERR_FILENO + 1);
    return result;
}
