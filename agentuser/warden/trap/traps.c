#include "warden/trap/traps.h"

#include "base/error.h"
#include "base/text.h"
#include "warden/look/tracee.h"
#include "warden/record/arrivals.h"
#include "warden/record/changes.h"
#include "warden/record/dates.h"
#include "warden/record/log.h"
#include "warden/record/names.h"
#include "warden/record/tracker.h"
#include "warden/record/versions.h"
#include "warden/trap/judge.h"

#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/ioctl.h>
#include <unistd.h>

/* For so long a directory that the user moves may be journaled under its old path. */
#define MEMORY (NANOSECONDS / 50)
#define SOON (NANOSECONDS / 1000)
#define GATHERING (NANOSECONDS / 500)

enum { PATIENT_TRIES = 300 };

static struct warden *warden;
static int listener = -1, wakeup = -1;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static bool main_is_idle = true, gathering;
static int64_t forgotten;

static _Atomic unsigned wanting; /* threads that wait for the lock */

/* It is mostly held for microseconds, and waking a sleeper would cost its holder more than that. */
void traps_lock(void)
{
    if (!warden || pthread_mutex_trylock(&lock) == 0)
        return;
    wanting++;
    for (int tries = 0; pthread_mutex_trylock(&lock) != 0; tries++) {
        if (tries == PATIENT_TRIES) {
            pthread_mutex_lock(&lock);
            break;
        }
        sched_yield();
    }
    wanting--;
}

/* Lets a trap go first. */
static void give_way(void)
{
    if (!wanting)
        return;
    pthread_mutex_unlock(&lock);
    sched_yield();
    traps_lock();
}

void traps_unlock(void)
{
    if (warden)
        pthread_mutex_unlock(&lock);
}

int traps_wakeup(void)
{
    return wakeup;
}

static void respond(const struct trap *trap, int verdict)
{
    struct seccomp_notif_resp response = {
        .id = trap->call.id,
        .error = verdict < 0 ? verdict : 0,
        .flags = verdict == JUDGE_CONTINUE ? SECCOMP_USER_NOTIF_FLAG_CONTINUE : 0,
    };
    if (verdict != JUDGE_WAITS)
        ioctl(listener, SECCOMP_IOCTL_NOTIF_SEND, &response);
}

void traps_hear_broker(void)
{
    struct trap trap;
    for (int result; (result = question_take(warden, &trap)) != 0;) {
        tracee_attend(listener, trap.call.id);
        if (result > 0 && tracee_still_waits())
            result = judge(warden, &trap);
        tracee_attend(-1, 0);
        respond(&trap, result);
        if (warden->broker >= 0)
            break;
    }
}

static void forget_old(void)
{
    const int64_t now = time_steady();
    if (now - forgotten > MEMORY) {
        locate_forget();
        forgotten = now;
    }
}

static void answer_trap(struct trap *trap)
{
    traps_lock();
    forget_old();
    tracee_attend(listener, trap->call.id);
    int verdict = judge(warden, trap);
    tracee_attend(-1, 0);
    unanswered = (pid_t)trap->call.pid;
    bool wake = changes_were_added() && TAKE(main_is_idle, false);
    pthread_mutex_unlock(&lock);
    respond(trap, verdict);
    unanswered = 0;
    if (wake)
        eventfd_write(wakeup, 1);
}

static void *watch(void *unused)
{
    for (;;) {
        struct trap trap = {.program = -1};
        struct pollfd gone = {.fd = listener};
        if (ioctl(listener, SECCOMP_IOCTL_NOTIF_RECV, &trap.call) == 0)
            answer_trap(&trap);
        else if (errno != EINTR && errno != ENOENT)
            abort();
        else if (poll(&gone, 1, 0) > 0)
            return unused;
    }
}

int traps_take_over(struct warden *context)
{
    warden = context;
    tracker_start(warden);
    changes_start(warden);
    traps_lock();
    return arrivals_start(warden);
}

int traps_start(struct warden *context, int fd)
{
    listener = fd;
    wakeup = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (wakeup < 0 || proc_fd() < 0)
        return fail(errno, "cannot start the warden: %m");
    /* Where the kernel can, it then switches straight between the agent's thread and ours. */
    ioctl(listener, SECCOMP_IOCTL_NOTIF_SET_FLAGS, SECCOMP_USER_NOTIF_FD_SYNC_WAKE_UP);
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
    traps_unlock();
    const enum news news = arrivals_fetch();
    traps_lock();
    while (arrivals_take_one())
        give_way();
    gathering = news != NEWS_NONE;
    due = news == NEWS_MORE ? now : now + GATHERING;
    return gathering ? due - now : -1;
}

static int64_t settle_due(void)
{
    int64_t next = changes_take_due();
    if (next == 0) {
        traps_unlock();
        bool more = changes_examine();
        traps_lock();
        changes_conclude();
        /* Letting them gather keeps us off the lock. */
        main_is_idle = false;
        return more ? 0 : SOON / 2;
    }
    log_flush();
    main_is_idle = next < 0 || next > SOON;
    return next;
}

int64_t traps_work(bool bell_rings)
{
    if (!warden)
        return -1;
    eventfd_t ignored;
    eventfd_read(wakeup, &ignored);
    names_let_go();
    const int64_t fetch = hear_witness(bell_rings), settle = settle_due();
    if (fetch < 0 && settle < 0)
        locate_forget(); /* We are not to keep a file system busy. */
    return fetch < 0 || (settle >= 0 && settle < fetch) ? settle : fetch;
}

void traps_tick(void)
{
    if (!warden)
        return;
    arrivals_tick();
    traps_unlock();
    dates_continue();
    traps_lock();
}

int traps_sync(bool *ret_open_files)
{
    *ret_open_files = false;
    if (!warden)
        return 0;
    arrivals_sync(true);
    *ret_open_files = changes_settle_all();
    return log_flush();
}

int traps_finish(void)
{
    if (!warden)
        return 0;
    arrivals_sync(false);
    changes_finish();
    return log_flush();
}

static int begin_epoch(void)
{
    tracker_new_epoch();
    dates_begin(warden);
    TRY(changes_for_open_files(tracker_carry_over));
    return log_flush();
}

int traps_checkpoint(const char *name)
{
    locate_forget();
    TRY(log_check_room());
    int result = changes_for_open_files(tracker_save_ahead);
    if (result == 0)
        result = log_mark(MARK_CHECKPOINT, name);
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
    return begin_epoch();
}
