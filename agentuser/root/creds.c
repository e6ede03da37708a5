#include "root/creds.h"

#include "base/error.h"

#include <grp.h>
#include <linux/capability.h>
#include <pwd.h>
#include <sys/fsuid.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

int user_from_process(struct user *ret)
{
    *ret = (struct user){.uid = getuid(), .gid = getgid()};
    int count = getgroups(0, NULL);
    ret->groups = xcalloc(count > 0 ? (size_t)count : 0, sizeof *ret->groups);
    if (count < 0 || getgroups(count, ret->groups) != count)
        return fail(errno, "cannot list your groups: %m");
    ret->group_count = (size_t)count;
    const struct passwd *entry = getpwuid(ret->uid);
    if (!entry)
        return fail(ENOENT, "uid %u is not in the user database (add it with useradd)", ret->uid);
    ret->name = xstrdup(entry->pw_name);

    ACTING_AS(ret->uid);
    ret->home = realpath(entry->pw_dir, NULL);
    if (!ret->home)
        ret->home = xstrdup(*entry->pw_dir ? entry->pw_dir : "/");
    return 0;
}

int user_assume_groups(const struct user *user)
{
    setfsgid(user->gid);
    if (setgroups(user->group_count, user->groups) < 0 || (gid_t)setfsgid((gid_t)-1) != user->gid)
        return fail(EPERM, "cannot take on the groups of uid %u", user->uid);
    return 0;
}

void user_free(struct user *user)
{
    free(user->groups);
    free(user->name);
    free(user->home);
    *user = (struct user){0};
}

uid_t act_as(uid_t uid)
{
    /* The call reports no error; only asking again shows whether it worked. */
    uid_t before = (uid_t)setfsuid(uid);
    if (before != uid && (uid_t)setfsuid((uid_t)-1) != uid)
        abort();
    return before;
}

void act_as_before(const uid_t *uid)
{
    int saved = errno;
    act_as(*uid);
    errno = saved;
}

int become_account(uid_t uid, const gid_t *groups, size_t group_count)
{
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct none[_LINUX_CAPABILITY_U32S_3] = {{0}};
    /* With no_new_privs the bounding set is moot, so a container that lacks CAP_SETPCAP is safe. */
    for (int capability = 0; prctl(PR_CAPBSET_DROP, capability, 0, 0, 0) == 0; capability++)
        continue;
    if (uid == ROOT || setgroups(group_count, groups) < 0 || setresgid(uid, uid, uid) < 0 ||
        setresuid(uid, uid, uid) < 0 || syscall(SYS_capset, &header, none) < 0 ||
        prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) < 0)
        return fail(errno, "cannot become uid %u: %m", uid);
    if (setuid(ROOT) == 0 || setgid(ROOT) == 0 || getuid() != uid || geteuid() != uid)
        abort();
    return 0;
}
