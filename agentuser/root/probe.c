#include "root/probe.h"

#include "base/channel.h"
#include "base/error.h"
#include "root/config.h"
#include "root/filter.h"
#include "root/mount_calls.h"
#include "root/processes.h"

#include <sched.h>
#include <sys/fanotify.h>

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

static int try_scope(void)
{
    if (!scope_is_supported())
        return fail(ENOSYS, "agents can reach abstract sockets (needs Linux 6.12 with Landlock)");
    return 0;
}

static int report(int connection, const char *feature, int result, const char *gives)
{
    channel_say(connection, "feature", "sis", feature, result == 0, result ? failure() : gives);
    return result;
}

int probe(int connection, const struct user *caller)
{
    CLEANUP(config_free) struct config config = {0};
    if (report(connection, "config", config_load(&config), CONFIG_PATH " is sound") == 0)
        report(connection, "access", config_admit(&config, caller), "you may run agents");
    report(connection, "namespaces", in_child(try_namespaces, NULL),
           "contexts run at the full level");
    report(
        connection, "warden",
        listener_is_available()
            ? 0
            : fail(EBUSY, "seccomp notification is not to be had: only new files can be reverted"),
        "every change can be reverted");
    report(connection, "fanotify", try_fanotify(), "private zones cover files that arrive later");
    report(connection, "landlock", try_scope(), "abstract sockets are out of reach");
    return 0;
}
