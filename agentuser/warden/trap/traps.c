#include "warden/trap/traps.h"

#include "base/error.h"
#include "base/text.h"
#include "filter/forms.h"
#include "warden/access/lock.h"
#include "warden/guard/held.h"
#include "warden/guard/holding.h"
#include "warden/look/tracee.h"
#include "warden/record/arrivals.h"
#include "warden/record/changes.h"
#include "warden/record/dates.h"
#include "warden/record/guarded.h"
#include "warden/record/log.h"
#include "warden/record/names.h"
#include "warden/record/tracker.h"
#include "warden/record/versions.h"
#include "warden/trap/answer.h"

#include <poll.h>
#include <pthread.h>
#include <sys/eventfd.h>
#include <sys/ioctl.h>
#include <unistd.h>

#define IDLE (NANOSECONDS / 50)
#define SOON (NANOSECONDS / 1000)
#define GATHERING (NANOSECONDS / 500)

static struct warden *warden;
static int listener = -1, wakeup = -1;
static bool gathering;

int traps_wakeup(void)
{
    return wakeup;
}

void traps_hear_broker(void)
{
    struct trap trap;
    for (int result; (result = question_take(warden, &trap)) != 0;) {
        if (result > 0)
            answer_judged(&trap);
        else
            answer_with(&trap, result);
        warden_lock();
        if (warden->broker >= 0)
            break;
    }
}

static void *watch(void *unused)
{
    for (;;) {
        struct trap trap = {.program = -1};
        struct pollfd gone = {.fd = listener};
        if (ioctl(listener, SECCOMP_IOCTL_NOTIF_RECV, &trap.call) == 0) {
            answer_trap(&trap);
        } else if (errno != EINTR && errno != ENOENT) {
            abort();
        } else if (poll(&gone, 1, 0) > 0) {
            return unused;
        }
    }
}

int traps_take_over(struct warden *context)
{
    warden = context;
    tracker_start(warden);
    changes_start(warden);
    TRY(arrivals_start(warden, held_take_arrival));
    return holding_start(warden);
}

int traps_start(struct warden *context, int fd)
{
    listener = fd;
    wakeup = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (wakeup < 0 || proc_fd() < 0)
        return fail(errno, "cannot start the warden: %m");
    /* Where the kernel can, it then switches straight between the agent's thread and ours. */
    ioctl(listener, SECCOMP_IOCTL_NOTIF_SET_FLAGS, SECCOMP_USER_NOTIF_FD_SYNC_WAKE_UP);
    answers_start(context, listener, wakeup);
    TRY(traps_take_over(context));
    pthread_t thread;
    int error = pthread_create(&thread, NULL, watch, NULL);
    return error ? fail(error, "cannot start the warden: %m") : pthread_detach(thread);
}

int traps_bell(void)
{
    return gathering ? -1 : arrivals_bell();
}

/* Returns in how many nanoseconds to come again, or -1. Each fetch costs root a turn, so while
 * files keep coming they are left to gather. */
static int64_t hear_witness(bool rings)
{
    static int64_t due;
    const int64_t now = time_steady();
    if (gathering ? now < due : !rings)
        return gathering ? due - now : -1;
    warden_unlock();
    const enum news news = arrivals_fetch();
    warden_lock();
    while (arrivals_take_one())
        warden_give_way();
    gathering = news != NEWS_NONE;
    due = news == NEWS_MORE ? now : now + GATHERING;
    return gathering ? due - now : -1;
}

static int64_t settle_due(void)
{
    int64_t next = changes_take_due();
    if (next == 0) {
        warden_unlock();
        bool more = changes_examine();
        warden_lock();
        changes_conclude();
        /* Letting them gather keeps us off the lock. */
        answers_wake_for_next(false);
        return more ? 0 : SOON / 2;
    }
    log_flush();
    answers_wake_for_next(next < 0 || next > SOON);
    return next;
}

int64_t traps_work(bool bell_rings)
{
    if (!warden)
        return -1;
    eventfd_t woken = 0;
    eventfd_read(wakeup, &woken);
    names_let_go();
    const int64_t fetch = hear_witness(bell_rings), settle = settle_due();
    static int64_t busy;
    if (fetch >= 0 || settle >= 0 || woken) {
        busy = time_steady();
    } else if (time_steady() - busy > IDLE) {
        locate_forget(); /* We are not to keep a file system busy. */
        tracee_forget();
    }
    return fetch < 0 || (settle >= 0 && settle < fetch) ? settle : fetch;
}

void traps_tick(void)
{
    if (!warden)
        return;
    arrivals_tick();
    holding_look(false);
    log_flush();
    warden_unlock();
    dates_continue();
    warden_lock();
}

int traps_sync(bool *ret_open_files)
{
    *ret_open_files = false;
    if (!warden)
        return 0;
    arrivals_sync(true);
    holding_look(true);
    *ret_open_files = changes_settle_all();
    return log_flush();
}

int traps_sync_guarded(void)
{
    if (!warden)
        return 0;
    arrivals_sync(false);
    holding_look(true);
    return log_flush();
}

int traps_finish(void)
{
    if (!warden)
        return 0;
    arrivals_sync(false);
    changes_finish();
    holding_finish();
    return log_flush();
}

static int begin_epoch(void)
{
    tracker_new_epoch();
    dates_begin(warden);
    TRY(changes_for_open_files(tracker_carry_over));
    return log_flush();
}

int traps_mark(enum mark_kind kind, const char *name)
{
    locate_forget();
    TRY(log_check_room());
    int result = changes_for_open_files(tracker_save_ahead);
    if (result == 0)
        result = log_mark(kind, name);
    if (result == 0)
        result = begin_epoch();
    tracker_drop_ahead();
    return result;
}

int traps_start_over(void)
{
    if (!warden)
        return 0;
    locate_forget();
    names_forget();
    versions_recount();
    log_start_over();
    TRY(begin_epoch());
    guarded_load(warden);
    TRY(holding_start(warden));
    return log_flush();
}
