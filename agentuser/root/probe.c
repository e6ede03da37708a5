#include "root/probe.h"

#include "base/channel.h"
#include "base/error.h"
#include "root/mount/mount_calls.h"
#include "root/self/child.h"
#include "root/self/config.h"

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <sys/fanotify.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

static int try_namespaces(const void *unused)
{
    (void)unused;
    if (unshare(CLONE_NEWNS | CLONE_NEWPID | CLONE_NEWIPC) < 0 ||
        mount_set(AT_FDCWD, false, 0, 0) < 0)
        return fail(errno, "%m: contexts run at the basic level (the full one needs Linux 5.12, "
                           "and in a container CAP_SYS_ADMIN)");
    return 0;
}

static int try_fanotify(void)
{
    AUTO_CLOSE int fd = fanotify_init(FAN_CLASS_CONTENT | FAN_CLOEXEC, O_RDONLY);
    return fd < 0 ? fail(errno, "%m: private zones get an ACL entry on each file instead") : 0;
}

static int try_listener(const void *unused)
{
    struct sock_filter allow = BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW);
    const struct sock_fprog program = {1, &allow};
    (void)unused;
    prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
    return or_errno(
        syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_NEW_LISTENER, &program));
}

bool listener_is_available(void)
{
    return prctl(PR_GET_SECCOMP) == 0 || in_child(try_listener, NULL) == 0;
}

static int report(int connection, const char *feature, int result, const char *gives)
{
    channel_say(connection, "feature", "sis", feature, result == 0, result ? failure() : gives);
    return result;
}

int probe(int connection, const struct user *caller)
{
    CLEANUP(admin_config_free) struct admin_config config = {0};
    if (report(connection, "config", admin_config_load(&config), CONFIG_PATH " is sound") == 0)
        report(connection, "access", admin_config_admit(&config, caller), "you may run agents");
    report(connection, "namespaces", in_child(try_namespaces, NULL),
           "contexts run at the full level");
    report(
        connection, "warden",
        listener_is_available()
            ? 0
            : fail(EBUSY, "seccomp notification is not to be had: only new files can be reverted"),
        "every change can be reverted");
    report(connection, "fanotify", try_fanotify(), "private zones cover files that arrive later");
    return 0;
}
