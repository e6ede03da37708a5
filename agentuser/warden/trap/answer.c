#include "warden/trap/answer.h"

#include "base/error.h"
#include "warden/access/lock.h"
#include "warden/look/tracee.h"
#include "warden/record/changes.h"
#include "warden/record/names.h"
#include "warden/record/versions.h"
#include "warden/trap/bulk.h"
#include "warden/trap/judge.h"

#include <pthread.h>
#include <sys/eventfd.h>
#include <sys/ioctl.h>
#include <unistd.h>

static struct warden *warden;
static int listener, wakeup;
static bool wake_for_next = true;

/* The calls that wait for one file to be saved. */
static struct saving {
    struct long_save save;
    struct trap *traps;
    size_t count; /* 0 if the slot is free */
} savings[MOST_LONG_SAVES];

void answers_start(struct warden *context, int listener_fd, int wakeup_fd)
{
    warden = context;
    listener = listener_fd;
    wakeup = wakeup_fd;
}

void answers_wake_for_next(bool wake)
{
    wake_for_next = wake;
}

static void respond(const struct trap *trap, int result, unsigned flags)
{
    struct seccomp_notif_resp response = {trap->call.id, result < 0 ? 0 : result,
                                          result < 0 ? result : 0, flags};
    ioctl(listener, SECCOMP_IOCTL_NOTIF_SEND, &response);
}

/* Our own descriptor is closed before the answer, or the agent could find the file busy. */
static int hand_over(const struct trap *trap, struct opening *opening)
{
    AUTO_CLOSE int fd = opening_carry_out(opening);
    TRY(fd);
    struct seccomp_notif_addfd gift = {trap->call.id, .srcfd = (unsigned)fd,
                                       .newfd_flags = opening->flags & O_CLOEXEC};
    return or_errno(TEMP_FAILURE_RETRY(ioctl(listener, SECCOMP_IOCTL_NOTIF_ADDFD, &gift)));
}

static void conclude(const struct trap *trap, int verdict, struct opening *opening)
{
    _Atomic pid_t *unanswered = flight_hold((pid_t)trap->call.pid);
    const bool wake = changes_were_added() && TAKE(wake_for_next, false);
    warden_unlock();
    if (verdict == JUDGE_CONTINUE)
        respond(trap, 0, SECCOMP_USER_NOTIF_FLAG_CONTINUE);
    else if (verdict != JUDGE_WAITS)
        respond(trap, verdict == JUDGE_OPENS ? hand_over(trap, opening) : verdict, 0);
    *unanswered = 0;
    if (wake)
        eventfd_write(wakeup, 1);
}

void answer_with(const struct trap *trap, int error)
{
    conclude(trap, error, &(struct opening)OPENING_INIT);
}

static int judge_attended(struct trap *trap, struct long_save *save, struct opening *ret)
{
    tracee_attend(listener, trap->call.id);
    const int verdict = judge(warden, trap, save, ret);
    tracee_attend(-1, 0);
    return verdict;
}

static void *save_aside(void *data)
{
    struct saving *saving = data;
    long_save_run(&saving->save);
    /* More may join while we answer. */
    warden_lock();
    for (size_t i = 0; i < saving->count; i++) {
        CLEANUP(opening_free) struct opening opening = OPENING_INIT;
        struct trap trap = saving->traps[i];
        conclude(&trap, judge_attended(&trap, &saving->save, &opening), &opening);
        warden_lock();
    }
    CLEANUP(long_save_free) struct long_save done = saving->save;
    free(saving->traps);
    *saving = (struct saving){0};
    warden_unlock();
    return NULL;
}

/* Takes the save, unless it has no thread for it. */
static bool set_aside(const struct trap *trap, struct long_save *save)
{
    struct saving *slot = NULL;
    for (struct saving *it = savings; it < savings + COUNT(savings); it++) {
        if (it->count && node_identity(&it->save.node) == node_identity(&save->node)) {
            *PUSH(it->traps, it->count) = *trap;
            return true;
        }
        slot = it->count ? slot : it;
    }
    pthread_t thread;
    if (!slot)
        return false;
    slot->save = *save;
    if (pthread_create(&thread, NULL, save_aside, slot) != 0)
        return false;
    pthread_detach(thread);
    *PUSH(slot->traps, slot->count) = *trap;
    *save = (struct long_save){0};
    return true;
}

void answer_judged(struct trap *trap)
{
    CLEANUP(opening_free) struct opening opening = OPENING_INIT;
    CLEANUP(long_save_free) struct long_save save = {0};
    int verdict = judge_attended(trap, &save, &opening);
    if (save.stage == SAVE_DUE && !set_aside(trap, &save))
        verdict = judge_attended(trap, NULL, &opening);
    conclude(trap, verdict, &opening);
}

void answer_trap(struct trap *trap)
{
    if (bulk_goes_on(&trap->call)) {
        respond(trap, 0, SECCOMP_USER_NOTIF_FLAG_CONTINUE);
        return;
    }
    warden_lock();
    answer_judged(trap);
}
