#include "warden/trap/modes.h"

#include "base/error.h"
#include "base/file.h"
#include "warden/access/files.h"
#include "warden/access/ids.h"
#include "warden/grant/grants.h"
#include "warden/look/tracee.h"
#include "warden/trap/admit.h"
#include "warden/trap/arguments.h"
#include "warden/trap/faults.h"

#include <fcntl.h>
#include <limits.h>
#include <sys/xattr.h>

struct mode_change {
    int fd;
    uint64_t mode;
};

static int change_mode(void *data)
{
    const struct mode_change *change = data;
    return or_errno(chmod(FD_NAME(change->fd), change->mode & ALLPERMS));
}

static bool is_harmless(const struct node *node, uint64_t mode)
{
    return S_ISDIR(node->mode) || !(mode & ~node->mode & (S_ISGID | S_IXGRP | S_IXOTH));
}

/* The descriptor is on the agent's own mount, so the kernel still refuses what is read-only. */
static int set_outside(const struct trapped_call *call)
{
    char path[PATH_MAX] = "";
    const struct name_arguments name = call->form->name;
    if (name.path)
        TRY(tracee_read_text(call->thread, call_argument(call, name.path), path));
    if (name.path && !*path && !(call->flags & AT_EMPTY_PATH))
        return -ENOENT;
    AUTO_CLOSE int fd = locate_open(call->warden, call_way(call, false, path));
    struct node node;
    TRY(fd);
    if (node_stat(fd, "", &node) < 0 || !S_ISDIR(node.mode) || !is_agents(call, &node))
        return S_ISLNK(node.mode) ? -EOPNOTSUPP : -EPERM;
    return as_agent(change_mode, &(struct mode_change){fd, call->value});
}

int judge_setgid(struct trapped_call *call)
{
    const struct resolved_name *spot = &call->spot;
    const struct identity *who = &call->warden->who;
    TRY(faults_before(call, 0));
    if (!spot->zone)
        return set_outside(call);
    AUTO_CLOSE int fd = reach(spot->directory->fd, spot->name, O_PATH);
    struct file file = {fd, spot->path, {0}};
    TRY(fd);
    TRY(node_stat(fd, "", &file.node));
    if (S_ISLNK(file.node.mode))
        return -EOPNOTSUPP;
    if (!is_harmless(&file.node, call->value))
        return -EPERM;
    TRY(admit(call, 0, LOSES_NOTHING, -EPERM));
    TRY(node_stat(fd, "", &file.node));
    const bool is_view = spot->zone->method == METHOD_VIEW;
    /* A setgid file is never lent. */
    const bool as_user = file.node.uid == who->owner.uid && spot->zone->kind == ZONE_WRITE &&
                         (is_view || (S_ISREG(file.node.mode) && file.node.links == 1));
    if (!is_harmless(&file.node, call->value) ||
        (!as_user && (is_view || !is_agents(call, &file.node))))
        return -EPERM;
    struct mode_change change = {fd, call->value};
    if (as_user) {
        TRY(change_mode(&change));
        /* That may have masked the agent's entry. */
        if (!is_view && node_stat(fd, "", &file.node) == 0)
            grants_update(call->warden, spot->zone, &file, false);
        return 0;
    }
    /* The bit stays only for a member of the directory's group. */
    if (file.node.gid == who->account.uid)
        return as_agent(change_mode, &change);
    ACTING_AS(file.node.uid);
    return change_mode(&change);
}

int judge_acl(struct trapped_call *call)
{
    const struct resolved_name *spot = &call->spot;
    TRY(admit(call, 0, LOSES_NOTHING, -EACCES));
    if (spot->zone->method == METHOD_VIEW || !S_ISDIR(spot->node.mode) ||
        !(spot->node.mode & S_ISGID))
        return JUDGE_CONTINUE;
    AUTO_XATTR_CHANGE struct xattr_change change = {0};
    TRY(faults_before(call, 0));
    TRY(arguments_read_xattr(call, &change));
    AUTO_CLOSE int fd = reach(spot->directory->fd, spot->name, O_PATH);
    struct node node;
    TRY(fd);
    TRY(node_stat(fd, "", &node));
    if (!S_ISDIR(node.mode))
        return JUDGE_CONTINUE;
    AS_ACCOUNT; /* So it takes a directory that the agent owns or has borrowed. */
    return or_errno(change.removes ? removexattr(FD_NAME(fd), ACL_XATTR)
                                   : setxattr(FD_NAME(fd), ACL_XATTR, change.value.data,
                                              change.value.size, change.flags));
}
