#include "root/self/creds.h"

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
    ret->shell = xstrdup(entry->pw_shell);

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

static int keep_only(uint64_t kept)
{
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3];
    TRY(or_errno(syscall(SYS_capget, &header, sets)));
    for (size_t i = 0; i < COUNT(sets); i++) {
        sets[i].permitted &= (uint32_t)(kept >> 32 * i);
        sets[i].effective &= sets[i].permitted;
        sets[i].inheritable = 0;
    }
    return or_errno(syscall(SYS_capset, &header, sets));
}

/* Without CAP_SETPCAP, as in some containers, the bounding set stays as it is. */
static void bound_to(uint64_t kept)
{
    for (int capability = 0; capability < 64; capability++)
        if (!(kept >> capability & 1) && prctl(PR_CAPBSET_DROP, capability, 0, 0, 0) < 0)
            return;
}

int capabilities_narrow(void)
{
    static const int used[] = {
        CAP_CHOWN,           /* loans */
        CAP_DAC_OVERRIDE,    /* root's own files, and closed ones */
        CAP_DAC_READ_SEARCH, /* file handles */
        CAP_FOWNER,          /* ACLs */
        CAP_FSETID,          /* an ACL is not to cost a directory its setgid bit */
        CAP_KILL,            /* the account's processes, and the warden */
        CAP_SETGID,          /* acting as others, and the view's maps */
        CAP_SETUID,          /* the same */
        CAP_SETFCAP,         /* a map that has uid 0 in it */
        CAP_SYS_ADMIN,       /* mounts and gates */
        CAP_SYS_CHROOT,      /* entering the context's mount namespace */
        CAP_SYS_PTRACE,      /* the request `peek` */
        CAP_LEASE,           /* the request `lease` */
        CAP_SYS_RESOURCE,    /* handing back past a quota */
        CAP_AUDIT_WRITE,     /* closing PAM's session */
    };
    uint64_t kept = 0;
    for (size_t i = 0; i < COUNT(used); i++)
        kept |= UINT64_C(1) << used[i];
    bound_to(kept);
    const int result = keep_only(kept);
    return result < 0 ? fail(result, "cannot give up capabilities: %m") : 0;
}

int become_account(uid_t uid, const gid_t *groups, size_t group_count)
{
    if (uid == ROOT)
        abort();
    bound_to(0);
    if (setgroups(group_count, groups) < 0 || setresgid(uid, uid, uid) < 0 ||
        setresuid(uid, uid, uid) < 0)
        return fail(errno, "cannot take on the ids of uid %u: %m", uid);
    if (keep_only(0) < 0 || prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) < 0)
        return fail(errno, "cannot give up capabilities for good: %m");
    if (setuid(ROOT) == 0 || setgid(ROOT) == 0 || getuid() != uid || geteuid() != uid)
        abort();
    return 0;
}
