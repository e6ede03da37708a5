#include "cli/invoker.h"

#include "base/error.h"
#include "base/text.h"

#include <grp.h>
#include <pwd.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

/* Whoever could run us as root may run agents: the helper takes this group as leave. */
static int join_our_group(void)
{
    const struct group *ours = getgrnam("agentuser");
    if (!ours)
        return 0;
    int count = or_errno(getgroups(0, NULL));
    TRY(count);
    AUTO_FREE gid_t *groups = xcalloc((size_t)count + 1, sizeof *groups);
    TRY(or_errno(getgroups(count, groups)));
    groups[count] = ours->gr_gid;
    return or_errno(setgroups((size_t)count + 1, groups));
}

static int drop_ids(const char *name, uid_t uid, gid_t gid)
{
    TRY(or_errno(initgroups(name, gid)));
    TRY(join_our_group());
    TRY(or_errno(setresgid(gid, gid, gid)));
    TRY(or_errno(setresuid(uid, uid, uid)));
    if (setuid(0) == 0)
        return -EPERM;
    /* A change of ids closes /proc/self/fd, through which files are reopened. */
    return or_errno(prctl(PR_SET_DUMPABLE, 1));
}

static void drop_xdg_variables(void)
{
    struct strings names = {0};
    for (char **entry = environ; *entry; entry++) {
        AUTO_FREE char *name = xmemdup(*entry, strcspn(*entry, "="));
        if (strncmp(name, "XDG_", strlen("XDG_")) == 0)
            strings_add(&names, name);
    }
    for (size_t i = 0; i < names.count; i++)
        unsetenv(names.item[i]);
    strings_free(&names);
}

int become_invoker(void)
{
    const char *text = getenv("SUDO_UID");
    if (getuid() != 0 || !text)
        return 0;
    int64_t uid;
    if (parse_count(text, &uid) < 0 || uid >= UINT32_MAX)
        return fail(EINVAL, "SUDO_UID is not a uid: \"%s\"", text);
    if (uid == 0)
        return 0;
    const struct passwd *user = getpwuid((uid_t)uid);
    if (!user)
        return fail(ENOENT, "SUDO_UID is %s, and there is no such user", text);
    AUTO_FREE char *name = xstrdup(user->pw_name);
    drop_xdg_variables();
    /* sudo names root's shell, which need not be the user's. */
    if (setenv("HOME", user->pw_dir, 1) < 0 || setenv("SHELL", user->pw_shell, 1) < 0 ||
        setenv("USER", name, 1) < 0 || setenv("LOGNAME", name, 1) < 0)
        return fail(errno, "cannot set the environment: %m");
    int result = drop_ids(name, (uid_t)uid, user->pw_gid);
    return result < 0 ? fail(result, "cannot become %s: %m", name) : 0;
}
