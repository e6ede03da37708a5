/* agentuser-gate: answers the opens that fanotify holds (see root/mount/gate.h). It runs as the
 * account, outside the namespaces, with the descriptors of format/monitor.h. */
#include "base/channel.h"
#include "base/error.h"
#include "base/file.h"
#include "base/map.h"
#include "base/pidfd.h"
#include "filter/load.h"
#include "format/monitor.h"
#include "xattr-tools/tag.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/fanotify.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

static struct pollfd watch[GATE_DESCRIPTORS];
static uid_t account;

static void kill_context(void)
{
    signal_pidfd(watch[GATE_USHER].fd, SIGKILL);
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

static bool may_open(enum gate gate, int fd)
{
    struct stat status;
    char mark[1025] = "";
    if (gate == GATE_PRIVATE)
        return fstat(fd, &status) == 0 && status.st_uid == account;
    /* The agent can close a file with chmod while it opens it. That counts as sensitive. */
    if (gate == GATE_WATCHED && fgetxattr(fd, MARK_XATTR, mark, sizeof mark - 1) < 0 &&
        errno != EACCES)
        return errno == ENODATA || errno == EOPNOTSUPP;
    return broker_is_ready(watch[GATE_BROKER].fd, fd, mark);
}

static void answer_opens(enum gate gate)
{
    struct fanotify_event_metadata events[32];
    ssize_t size = read(watch[gate].fd, events, sizeof events);
    for (const struct fanotify_event_metadata *event = events; FAN_EVENT_OK(event, size);
         event = FAN_EVENT_NEXT(event, size)) {
        AUTO_CLOSE int fd = event->fd;
        struct fanotify_response response = {fd, may_open(gate, fd) ? FAN_ALLOW : FAN_DENY};
        /* ENOENT says that the opener was killed. After any other error it would wait for ever. */
        if (write(watch[gate].fd, &response, sizeof response) < 0 && errno != ENOENT)
            kill_context();
    }
}

int main(void)
{
    account = getuid();
    for (int i = 0; i < GATE_DESCRIPTORS; i++) {
        const int fd = STDERR_FILENO + 1 + i;
        watch[i] = (struct pollfd){fcntl(fd, F_GETFD) < 0 && errno == EBADF ? -1 : fd, POLLIN, 0};
    }
    if (watch[GATE_USHER].fd < 0 || watch[GATE_KEEPER].fd < 0) {
        fputs("agentuser-gate: only agentuser starts this program (try agentuser run)\n", stderr);
        return EXIT_OWN_FAILURE;
    }
    if (filter_gate() < 0)
        return EXIT_OWN_FAILURE; /* The keeper holds the gates, and ends the context. */
    while (poll(watch, GATE_BROKER, -1) > 0 && !watch[GATE_USHER].revents &&
           !watch[GATE_KEEPER].revents)
        for (enum gate gate = 0; gate < GATES; gate++)
            if (watch[gate].revents)
                answer_opens(gate);
    kill_context();
    /* A pid namespace's first process is the last to die. */
    while (poll(&watch[GATE_USHER], 1, -1) != 1)
        continue;
    _exit(EXIT_SUCCESS);
}
