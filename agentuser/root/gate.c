#include "root/gate.h"

#include "base/error.h"
#include "root/processes.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/fanotify.h>
#include <unistd.h>

int gate_add(struct live *live, const struct place *place)
{
    if (live->gate < 0)
        live->gate = or_errno(
            fanotify_init(FAN_CLASS_CONTENT | FAN_UNLIMITED_QUEUE | FAN_CLOEXEC | FAN_NONBLOCK,
                          O_RDONLY | O_NONBLOCK | O_CLOEXEC));
    TRY(live->gate);
    return or_errno(
        fanotify_mark(live->gate, FAN_MARK_ADD | FAN_MARK_MOUNT, FAN_OPEN_PERM, place->mount, "."));
}

enum { GATE, INIT, KEEPER, DESCRIPTORS };

static void answer_opens(uid_t agent)
{
    struct fanotify_event_metadata events[32];
    ssize_t size = read(GATE, events, sizeof events);
    for (const struct fanotify_event_metadata *event = events; FAN_EVENT_OK(event, size);
         event = FAN_EVENT_NEXT(event, size)) {
        AUTO_CLOSE int fd = event->fd;
        struct stat status;
        bool allowed = fstat(fd, &status) == 0 && status.st_uid == agent;
        struct fanotify_response response = {fd, allowed ? FAN_ALLOW : FAN_DENY};
        if (write(GATE, &response, sizeof response) < 0)
            continue; /* The opener was killed. */
    }
}

static _Noreturn void keep_gate(const struct live *live, int keeper)
{
    if (dup2(live->gate, GATE) < 0 || dup2(live->init, INIT) < 0 || dup2(keeper, KEEPER) < 0)
        abort();
    closefrom(DESCRIPTORS);

    struct pollfd watch[] = {{GATE, POLLIN, 0}, {INIT, POLLIN, 0}, {KEEPER, POLLIN, 0}};
    while (poll(watch, DESCRIPTORS, -1) > 0 && !watch[INIT].revents && !watch[KEEPER].revents)
        answer_opens(live->account.uid);
    signal_pidfd(INIT, SIGKILL);
    /* A pid namespace's first process is the last to die. */
    while (poll(&watch[INIT], 1, -1) != 1)
        continue;
    _exit(0);
}

int gate_start(const struct live *live)
{
    AUTO_CLOSE int keeper = open_pidfd(getpid());
    pid_t child = keeper < 0 ? -1 : fork();
    if (child == 0)
        keep_gate(live, keeper);
    int pidfd = child < 0 ? -1 : open_pidfd(child);
    return pidfd < 0 ? fail(errno, "cannot start a process: %m") : pidfd;
}
