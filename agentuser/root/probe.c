#include "root/probe.h"

#include "base/channel.h"
#include "base/error.h"
#include "root/mount/mount_calls.h"
#include "root/self/child.h"
#include "root/self/config.h"

#include <sched.h>
#include <sys/fanotify.h>

static int try_namespaces(const void *unused)
{
    (void)unused;
    if (unshare(CLONE_NEWNS | CLONE_NEWPID | CLONE_NEWIPC) < 0 ||
        mount_set(AT_FDCWD, false, 0, 0) < 0)
        return fail(errno, "%m");
    return 0;
}

static int report(int connection, const char *feature, int result)
{
    channel_say(connection, "feature", "sis", feature, result == 0, result ? failure() : "");
    return result;
}

int probe(int connection, const struct user *caller)
{
    CLEANUP(admin_config_free) struct admin_config config = {0};
    if (report(connection, "config", admin_config_load(&config, caller->uid)) == 0)
        report(connection, "access", admin_config_admit(&config, caller));
    report(connection, "namespaces", in_child(try_namespaces, NULL));
    AUTO_CLOSE int group = fanotify_init(FAN_CLASS_CONTENT | FAN_CLOEXEC, O_RDONLY);
    report(connection, "fanotify", group < 0 ? fail(errno, "%m") : 0);
    return 0;
}
