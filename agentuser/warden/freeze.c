#include "warden/freeze.h"

#include "base/error.h"
#include "base/pidfd.h"
#include "base/text.h"
#include "warden/access/ids.h"
#include "warden/access/monitor.h"
#include "warden/look/tracee.h"

#include <signal.h>
#include <unistd.h>

#define PATIENCE (30 * NANOSECONDS)

enum life { LIFE_STOPPED, LIFE_STUCK, LIFE_RUNNING };

static enum life life_of(pid_t pid)
{
    const char state = tracee_state(pid);
    return state == 'D' ? LIFE_STUCK : state == 'T' || state == 't' ? LIFE_STOPPED : LIFE_RUNNING;
}

static int send_stop(void *pidfd)
{
    return signal_pidfd(*(const int *)pidfd, SIGSTOP);
}

static void stop(pid_t pid, struct frozen *frozen)
{
    AUTO_CLOSE int pidfd = open_pidfd(pid);
    if (pidfd < 0 || as_agent(send_stop, &pidfd) < 0)
        return;
    for (size_t i = 0; i < frozen->count; i++)
        if (frozen->process[i].pid == pid)
            return;
    *PUSH(frozen->process, frozen->count) = (__typeof__(*frozen->process)){pid, TAKE_FD(pidfd)};
}

/* Counts the processes with at least that much life, and stops them unless `frozen` is NULL. */
static int count(const struct warden *warden, enum life least, struct frozen *frozen)
{
    AUTO_BUF struct buf list = {0};
    TRY(ASK("processes", .answer = &list));
    struct record_reader reader = record_reader(&list, false);
    struct record record;
    int found = 0, pid;
    while (record_next(&reader, &record) > 0 && record_get(&record, 0, "i", &pid) == 0) {
        if (pid == warden->gate || life_of(pid) < least)
            continue;
        found++;
        if (frozen)
            stop(pid, frozen);
    }
    return found;
}

bool only_usher_is_left(const struct warden *warden)
{
    const int found = count(warden, LIFE_STOPPED, NULL);
    return found == 0 || found == 1;
}

int freeze_all(const struct warden *warden, struct frozen *ret)
{
    const int64_t start = time_steady();
    for (;;) {
        const int64_t waited = time_steady() - start;
        /* One that waits for its stopped child after vfork never stops, but does nothing either. */
        const int left = count(warden, waited < NANOSECONDS / 5 ? LIFE_STUCK : LIFE_RUNNING, ret);
        if (left == 0)
            return 0;
        if (left < 0 || waited >= PATIENCE) {
            freeze_end(ret);
            return fail(EBUSY, "the agent's processes do not stop (try agentuser destroy)");
        }
        usleep((useconds_t)(waited < NANOSECONDS ? 200 + waited / 4000 : 250000));
    }
}

void freeze_end(struct frozen *frozen)
{
    /* Children first, so that no shell wakes to find its job stopped. */
    while (frozen->count > 0) {
        AUTO_CLOSE int pidfd = frozen->process[--frozen->count].pidfd;
        signal_pidfd(pidfd, SIGCONT);
    }
    free_at(&frozen->process);
}
