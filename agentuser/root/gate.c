#include "root/gate.h"

#include "base/channel.h"
#include "base/error.h"
#include "base/file.h"
#include "root/processes.h"
#include "xattr-tools/tag.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/fanotify.h>
#include <sys/prctl.h>
#include <sys/xattr.h>
#include <unistd.h>

int gate_add(struct live *live, enum gate gate, int mount)
{
    int *group = &live->gates[gate];
    /* Its process could not be handed a new one. */
    if (*group < 0 && live->init >= 0)
        return -EBUSY;
    if (*group < 0)
        *group = or_errno(
            fanotify_init(FAN_CLASS_CONTENT | FAN_UNLIMITED_QUEUE | FAN_CLOEXEC | FAN_NONBLOCK,
                          O_RDONLY | O_NONBLOCK | O_CLOEXEC));
    TRY(*group);
    return or_errno(fanotify_mark(*group, FAN_MARK_ADD | FAN_MARK_MOUNT, FAN_OPEN_PERM, AT_FDCWD,
                                  FD_NAME(mount)));
}

bool gates_exist(const struct live *live)
{
    return live->gates[GATE_PRIVATE] >= 0 || live->gates[GATE_SENSITIVE] >= 0 ||
           live->gates[GATE_WATCHED] >= 0;
}

static bool broker_is_ready(int broker, int fd, const char *mark)
{
    static struct map told = {.value_size = sizeof(bool)};
    bool *ready = map_put(&told, hash_text(mark));
    if (*ready)
        return true;
    AUTO_FREE char *path = read_link(AT_FDCWD, FD_NAME(fd));
    AUTO_MESSAGE struct message reply = {0};
    return *ready = channel_say(broker, "read", "ss", path, mark) == 0 &&
                    channel_receive(broker, &reply) > 0 && record_is(&reply.record, "done");
}

static bool may_open(const struct live *live, enum gate gate, int fd)
{
    struct stat status;
    char mark[1025] = "";
    if (gate == GATE_PRIVATE)
        return fstat(fd, &status) == 0 && status.st_uid == live->account.uid;
    if (gate == GATE_WATCHED && fgetxattr(fd, MARK_XATTR, mark, sizeof mark - 1) < 0)
        return errno == ENODATA || errno == EOPNOTSUPP;
    return broker_is_ready(live->gate_broker, fd, mark);
}

static void answer_opens(const struct live *live, enum gate gate)
{
    struct fanotify_event_metadata events[32];
    ssize_t size = read(live->gates[gate], events, sizeof events);
    for (const struct fanotify_event_metadata *event = events; FAN_EVENT_OK(event, size);
         event = FAN_EVENT_NEXT(event, size)) {
        AUTO_CLOSE int fd = event->fd;
        struct fanotify_response response = {fd, may_open(live, gate, fd) ? FAN_ALLOW : FAN_DENY};
        /* ENOENT says that the opener was killed. After any other error it would wait for ever. */
        if (write(live->gates[gate], &response, sizeof response) < 0 && errno != ENOENT)
            signal_pidfd(live->init, SIGKILL);
    }
}

enum { INIT = GATES, KEEPER, BROKER, DESCRIPTORS };

static _Noreturn void keep_gates(const struct live *live, int keeper)
{
    struct pollfd watch[DESCRIPTORS] = {
        [INIT].fd = live->init, [KEEPER].fd = keeper, [BROKER].fd = live->gate_broker};
    int highest = 0;
    prctl(PR_SET_NAME, "agentuser-gate");
    for (int i = 0; i < DESCRIPTORS; i++) {
        watch[i] = (struct pollfd){i < GATES ? live->gates[i] : watch[i].fd, POLLIN, 0};
        highest = watch[i].fd > highest ? watch[i].fd : highest;
    }
    closefrom(highest + 1);
    for (int fd = STDERR_FILENO + 1; fd < highest; fd++) {
        bool kept = false;
        for (int i = 0; i < DESCRIPTORS; i++)
            kept |= watch[i].fd == fd;
        if (!kept)
            close(fd);
    }
    while (poll(watch, BROKER, -1) > 0 && !watch[INIT].revents && !watch[KEEPER].revents)
        for (enum gate gate = 0; gate < GATES; gate++)
            if (watch[gate].revents)
                answer_opens(live, gate);
    signal_pidfd(live->init, SIGKILL);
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
        keep_gates(live, keeper);
    int pidfd = child < 0 ? -1 : open_pidfd(child);
    return pidfd < 0 ? fail(errno, "cannot start a process: %m") : pidfd;
}
