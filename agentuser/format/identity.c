#include "format/identity.h"

#include "base/error.h"
#include "base/path.h"
#include "format/plan.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/statvfs.h>
#include <sys/syscall.h>
#include <unistd.h>

void user_free(struct user *user)
{
    free(user->groups);
    free(user->name);
    free(user->home);
    free(user->shell);
    *user = (struct user){0};
}

void identity_write(const struct identity *who, struct buf *out)
{
    const struct user *owner = &who->owner;
    record_add(out, "identity", "suuusul", who->account.context, who->account.uid, owner->uid,
               owner->gid, owner->home, who->first_uid, who->account.expires);
    for (size_t i = 0; i < owner->group_count; i++)
        record_add(out, "group", "u", owner->groups[i]);
    for (size_t i = 0; i < who->view_group_count; i++)
        record_add(out, "stand-in", "u", who->view_groups[i]);
}

int identity_read(const struct record *record, struct identity *who)
{
    struct user *owner = &who->owner;
    const char *context, *home;
    if (record_is(record, "group")) {
        TRY(record_get(record, 0, "u", PUSH(owner->groups, owner->group_count)));
    } else if (record_is(record, "stand-in")) {
        TRY(record_get(record, 0, "u", PUSH(who->view_groups, who->view_group_count)));
    } else if (record_is(record, "identity")) {
        TRY(record_get(record, 0, "suuusul", &context, &who->account.uid, &owner->uid, &owner->gid,
                       &home, &who->first_uid, &who->account.expires));
        snprintf(who->account.context, UUID_SIZE, "%s", context);
        if (is_uuid(context))
            account_name(context, who->account.name);
        who->account.owner = owner->uid;
        free(owner->home);
        owner->home = xstrdup(home);
    } else {
        return 0;
    }
    return 1;
}

char *identity_passwd_line(const struct identity *who, const char *home, const char *spare)
{
    const struct account *account = &who->account;
    const char *shell = who->owner.shell;
    return xprintf("%s:*:%u:%u:agent:%s:%s\n", account->name, account->uid, account->uid,
                   path_suits_passwd(home) ? home : spare,
                   path_suits_passwd(shell) ? shell : "/bin/sh");
}

gid_t identity_stand_in(const struct identity *who, size_t index)
{
    const gid_t *groups = who->owner.groups;
    const bool repeats = index > 0 && groups[index] == groups[index - 1];
    return groups[index] == who->owner.gid || repeats ? 0 : who->first_uid - 1 - (gid_t)index;
}

gid_t identity_real_group(const struct identity *who, gid_t gid)
{
    const size_t index = who->first_uid - 1 - gid;
    if (gid == who->account.uid)
        return who->owner.gid;
    if (gid >= who->first_uid || index >= who->owner.group_count)
        return gid;
    return identity_stand_in(who, index) ? who->owner.groups[index] : gid;
}

bool identity_can_lend(const struct identity *who, const struct node *node)
{
    return node->mode && node->uid == who->owner.uid &&
           (S_ISDIR(node->mode) || (node->links == 1 && !(node->mode & (S_ISUID | S_ISGID))));
}

unsigned identity_user_may(const struct identity *who, int dirfd, const char *name,
                           const struct node *node)
{
    if (node->uid == who->owner.uid)
        return node->mode >> 6 & MAY_ALL;
    /* glibc would answer by the mode alone where the call is missing. */
    unsigned may = 0;
    for (unsigned bit = MAY_EXEC; bit <= MAY_READ; bit <<= 1)
        if (syscall(SYS_faccessat2, dirfd, name, bit,
                    AT_EACCESS | AT_SYMLINK_NOFOLLOW | AT_EMPTY_PATH) == 0)
            may |= bit;
    return may;
}

/* It is not opened, since that alone can rewind a tape or arm a watchdog. The access check does not
 * see nodev, and a node on a disk or in FUSE may be of the user's own making. */
mode_t identity_user_device(const struct identity *who, const char *path, dev_t *ret)
{
    AUTO_CLOSE int fd = path_is_clean(path) ? path_open(AT_FDCWD, path, O_PATH) : -1;
    struct stat status;
    struct statfs system;
    struct node node;
    if (fd < 0 || fstat(fd, &status) < 0 || fstatfs(fd, &system) < 0 ||
        node_stat(fd, "", &node) < 0 || !(S_ISCHR(node.mode) || S_ISBLK(node.mode)) ||
        system.f_type != TMPFS_MAGIC || system.f_flags & ST_NODEV)
        return 0;
    const unsigned may = identity_user_may(who, fd, "", &node) & (MAY_READ | MAY_WRITE);
    *ret = status.st_rdev;
    return may ? (node.mode & S_IFMT) | may << 3 : 0;
}
