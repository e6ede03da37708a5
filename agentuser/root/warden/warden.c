#include "root/warden/warden.h"

#include "base/error.h"
#include "base/text.h"
#include "format/journal.h"
#include "root/reach.h"
#include "root/reserve.h"
#include "root/sweep.h"
#include "root/view.h"
#include "root/warden/changes.h"
#include "root/warden/judge.h"
#include "root/warden/names.h"
#include "root/warden/thread.h"
#include "root/warden/tracker.h"
#include "root/warden/versions.h"

#include <linux/capability.h>
#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#ifndef SECCOMP_IOCTL_NOTIF_SET_FLAGS /* Linux 6.6 */
#define SECCOMP_IOCTL_NOTIF_SET_FLAGS SECCOMP_IOW(4, __u64)
#define SECCOMP_USER_NOTIF_FD_SYNC_WAKE_UP 1UL
#endif

/* For so long a directory that the user moves may be journaled under its old path. */
#define MEMORY (NANOSECONDS / 50)
#define SOON (NANOSECONDS / 1000)

enum { PATIENT_TRIES = 300 };

static struct live *live;
static int listener = -1, wakeup = -1;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static bool main_is_idle = true;
static int64_t forgotten;

/* It is mostly held for microseconds, and waking a sleeper would cost its holder more than that. */
void warden_lock(void)
{
    for (int tries = 0; live && pthread_mutex_trylock(&lock) != 0; tries++) {
        if (tries == PATIENT_TRIES) {
            pthread_mutex_lock(&lock);
            return;
        }
        sched_yield();
    }
}

void warden_unlock(void)
{
    if (live)
        pthread_mutex_unlock(&lock);
}

int warden_wakeup(void)
{
    return wakeup;
}

/* This thread has no power to pass the user's quota. */
static void take_credentials(void)
{
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct caps[_LINUX_CAPABILITY_U32S_3];
    if (syscall(SYS_capget, &header, caps) < 0)
        abort();
    caps[0].effective &= ~CAP_TO_MASK(CAP_SYS_RESOURCE);
    if (syscall(SYS_capset, &header, caps) < 0)
        abort();
    act_as(live->owner.uid);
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

void warden_hear_broker(void)
{
    ACTING_AS(live->owner.uid);
    struct trap trap;
    for (int result; (result = question_take(live, &trap)) != 0;) {
        thread_attend(listener, trap.call.id);
        if (result > 0 && thread_still_waits())
            result = judge(live, &trap);
        thread_attend(-1, 0);
        respond(&trap, result);
        if (live->broker >= 0)
            break;
    }
}

static void answer_trap(struct trap *trap)
{
    warden_lock();
    int64_t now = time_steady();
    if (now - forgotten > MEMORY) {
        locate_forget();
        forgotten = now;
    }
    thread_attend(listener, trap->call.id);
    int verdict = judge(live, trap);
    thread_attend(-1, 0);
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
    take_credentials();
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

int warden_start(struct live *context, int fd)
{
    listener = fd;
    wakeup = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (wakeup < 0 || proc_fd() < 0)
        return fail(errno, "cannot start the warden: %m");
    /* Where the kernel can, it then switches straight between the agent's thread and ours. */
    ioctl(listener, SECCOMP_IOCTL_NOTIF_SET_FLAGS, SECCOMP_USER_NOTIF_FD_SYNC_WAKE_UP);
    live = context;
    reach_owners(live->owner.uid, live->account.uid);
    tracker_start(live);
    changes_start(live);
    warden_lock();
    pthread_t thread;
    int error = pthread_create(&thread, NULL, watch, NULL);
    return error ? fail(error, "cannot start the warden: %m") : pthread_detach(thread);
}

int64_t warden_work(void)
{
    if (!live)
        return -1;
    ACTING_AS(live->owner.uid);
    eventfd_t ignored;
    eventfd_read(wakeup, &ignored);
    int64_t next = changes_take_due();
    if (next == 0) {
        warden_unlock();
        bool more = changes_examine();
        warden_lock();
        changes_conclude();
        /* Letting them gather keeps us off the lock. */
        main_is_idle = false;
        return more ? 0 : SOON / 2;
    }
    tracker_flush();
    main_is_idle = next < 0 || next > SOON;
    if (next < 0)
        locate_forget(); /* We are not to keep a file system busy. */
    return next;
}

int warden_sync(bool *ret_open_files)
{
    *ret_open_files = false;
    if (!live)
        return 0;
    ACTING_AS(live->owner.uid);
    *ret_open_files = changes_settle_all();
    return tracker_flush();
}

int warden_finish(void)
{
    if (!live)
        return 0;
    ACTING_AS(live->owner.uid);
    changes_finish();
    return tracker_flush();
}

static int begin_epoch(void)
{
    tracker_new_epoch();
    TRY(changes_for_open_files(tracker_carry_over));
    return tracker_flush();
}

int warden_checkpoint(const char *name)
{
    ACTING_AS(live->owner.uid);
    locate_forget();
    TRY(tracker_check_room());
    int result = changes_for_open_files(tracker_save_ahead);
    if (result == 0)
        result = journal_mark(live, MARK_CHECKPOINT, name);
    if (result == 0)
        result = begin_epoch();
    tracker_drop_ahead();
    return result;
}

int warden_start_over(void)
{
    if (!live)
        return 0;
    ACTING_AS(live->owner.uid);
    locate_forget();
    names_forget();
    versions_recount();
    reserve_spend(SIZE_MAX);
    return begin_epoch();
}

bool warden_knows(const char *path)
{
    return live && tracker_knows(path);
}
