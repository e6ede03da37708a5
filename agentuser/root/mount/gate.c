#include "root/mount/gate.h"

#include "base/error.h"
#include "base/file.h"
#include "format/reply.h"

#include <fcntl.h>
#include <sys/fanotify.h>
#include <unistd.h>

int gate_add(struct keeper *keeper, enum gate gate, int mount)
{
    int *group = &keeper->gates[gate];
    /* Its process could not be handed a new one. */
    if (*group < 0 && keeper->init.pidfd >= 0)
        return -EBUSY;
    if (*group < 0)
        *group = or_errno(
            fanotify_init(FAN_CLASS_CONTENT | FAN_UNLIMITED_QUEUE | FAN_CLOEXEC | FAN_NONBLOCK,
                          O_RDONLY | O_NONBLOCK | O_CLOEXEC));
    TRY(*group);
    return or_errno(fanotify_mark(*group, FAN_MARK_ADD | FAN_MARK_MOUNT, FAN_OPEN_PERM, AT_FDCWD,
                                  FD_NAME(mount)));
}

bool gates_exist(const struct keeper *keeper)
{
    return keeper->gates[GATE_PRIVATE] >= 0 || keeper->gates[GATE_SENSITIVE] >= 0 ||
           keeper->gates[GATE_WATCHED] >= 0;
}

static int become_gate(const struct keeper *keeper, int *fds)
{
    const struct identity *who = &keeper->who;
    TRY(place_descriptors(fds, GATE_DESCRIPTORS + 1, GATE_DESCRIPTORS));
    TRY(become_account(who->account.uid, who->view_groups, who->view_group_count));
    execve(GATE_PATH, (char *[]){"agentuser-gate", NULL}, (char *[]){NULL});
    return fail(errno, "cannot run " GATE_PATH ": %m (install agentuser again)");
}

int gate_start(struct keeper *keeper, int report)
{
    if (!gates_exist(keeper))
        return 0;
    AUTO_CLOSE int self = open_pidfd(getpid());
    if (self < 0)
        return fail(self, "cannot start a process: %m");
    const pid_t child = fork();
    if (child != 0)
        return child_watch(&keeper->gate, child);
    int fds[] = {keeper->gates[GATE_PRIVATE],
                 keeper->gates[GATE_SENSITIVE],
                 keeper->gates[GATE_WATCHED],
                 keeper->init.pidfd,
                 self,
                 keeper->gate_broker,
                 report};
    const int result = become_gate(keeper, fds);
    answer(fds[GATE_DESCRIPTORS], result);
    _exit(EXIT_OWN_FAILURE);
}
