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
                          O_RDONLY | O_NONBLOCK | O_LARGEFILE | O_CLOEXEC));
    TRY(live->gate);
    return or_errno(
        fanotify_mark(live->gate, FAN_MARK_ADD | FAN_MARK_MOUNT, FAN_OPEN_PERM, place->mount, "."));
}

int gate_hold(const struct live *live)
{
    AUTO_CLOSE int keeper = open_pidfd(getpid());
    pid_t holder = keeper < 0 ? -1 : fork();
    if (holder != 0)
        return holder < 0 ? fail(errno, "cannot start a process: %m") : 0;
    /* Keep the three descriptors, in place of the standard ones, and no other. */
    if (dup2(live->gate, 0) < 0 || dup2(live->init, 1) < 0 || dup2(keeper, 2) < 0)
        abort();
    closefrom(3);
    struct pollfd deaths[] = {{.fd = 1, .events = POLLIN}, {.fd = 2, .events = POLLIN}};
    poll(deaths, 2, -1);
    signal_pidfd(1, SIGKILL);
    /* A pid namespace's first process is the last to die. */
    while (poll(deaths, 1, -1) != 1)
        continue;
    _exit(0);
}

void gate_serve(const struct live *live)
{
    struct fanotify_event_metadata events[32];
    ssize_t size = read(live->gate, events, sizeof events);
    for (const struct fanotify_event_metadata *event = events; FAN_EVENT_OK(event, size);
         event = FAN_EVENT_NEXT(event, size)) {
        AUTO_CLOSE int fd = event->fd;
        struct stat status;
        bool own = fstat(fd, &status) == 0 && status.st_uid == live->account.uid;
        struct fanotify_response response = {fd, own ? FAN_ALLOW : FAN_DENY};
        if (write(live->gate, &response, sizeof response) < 0)
            continue; /* The opener was killed. */
    }
}
