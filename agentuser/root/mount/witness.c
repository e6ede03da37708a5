#include "root/mount/witness.h"

#include "base/error.h"
#include "base/file.h"
#include "format/written.h"

#include <fcntl.h>
#include <sys/epoll.h>
#include <sys/fanotify.h>
#include <unistd.h>

void witness_start(struct keeper *keeper)
{
    keeper->witness =
        fanotify_init(FAN_UNLIMITED_QUEUE | FAN_CLOEXEC | FAN_NONBLOCK, O_NONBLOCK | O_CLOEXEC);
}

bool witness_add(const struct keeper *keeper, int mount)
{
    return fanotify_mark(keeper->witness, FAN_MARK_ADD | FAN_MARK_MOUNT,
                         FAN_MODIFY | FAN_CLOSE_WRITE, AT_FDCWD, FD_NAME(mount)) == 0;
}

int witness_bell(const struct keeper *keeper)
{
    AUTO_CLOSE int bell = epoll_create1(EPOLL_CLOEXEC);
    struct epoll_event readable = {.events = EPOLLIN};
    TRY(or_errno(epoll_ctl(bell, EPOLL_CTL_ADD, keeper->witness, &readable)));
    return TAKE_FD(bell);
}

bool witness_tell(const struct keeper *keeper, struct buf *out)
{
    struct fanotify_event_metadata events[WITNESS_BATCH];
    ssize_t size = read(keeper->witness, events, sizeof events);
    const bool more = size == sizeof events;
    AUTO_CLOSE int own = open("/proc/self/fd", O_PATH | O_CLOEXEC);
    for (const struct fanotify_event_metadata *event = events; FAN_EVENT_OK(event, size);
         event = FAN_EVENT_NEXT(event, size)) {
        AUTO_CLOSE int fd = event->fd;
        written_add(out, own, fd, event->mask & FAN_CLOSE_WRITE);
    }
    return more;
}
