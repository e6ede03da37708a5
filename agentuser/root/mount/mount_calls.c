#include "root/mount/mount_calls.h"

#include "base/error.h"

#include <sys/syscall.h>

int mount_set(int mount, bool recursive, unsigned set, unsigned clear)
{
    struct mount_attr change = {
        .attr_set = set, .attr_clr = clear, .propagation = set ? MS_PRIVATE : 0};
    return or_errno(syscall(SYS_mount_setattr, mount, "",
                            AT_EMPTY_PATH | (recursive ? AT_RECURSIVE : 0), &change,
                            sizeof change));
}

int mount_idmap(int mount, int mapping)
{
    struct mount_attr change = {.attr_set = MOUNT_ATTR_IDMAP, .userns_fd = (unsigned)mapping};
    return or_errno(syscall(SYS_mount_setattr, mount, "", AT_EMPTY_PATH | AT_RECURSIVE, &change,
                            sizeof change));
}

int mount_clone(int fd, bool recursive, unsigned attributes)
{
    const unsigned flags = OPEN_TREE_CLONE | OPEN_TREE_CLOEXEC | AT_EMPTY_PATH;
    AUTO_CLOSE int mount =
        or_errno(syscall(SYS_open_tree, fd, "", flags | (recursive ? AT_RECURSIVE : 0)));
    TRY(mount);
    TRY(mount_set(mount, true, attributes, 0));
    return TAKE_FD(mount);
}

int mount_new(const char *type, unsigned attributes, const char *const *options)
{
    AUTO_CLOSE int system = or_errno(syscall(SYS_fsopen, type, FSOPEN_CLOEXEC));
    TRY(system);
    for (; options[0]; options += 2)
        TRY(or_errno(
            syscall(SYS_fsconfig, system, FSCONFIG_SET_STRING, options[0], options[1], 0)));
    TRY(or_errno(syscall(SYS_fsconfig, system, FSCONFIG_CMD_CREATE, NULL, NULL, 0)));
    return or_errno(syscall(SYS_fsmount, system, FSMOUNT_CLOEXEC, attributes));
}

int mount_attach(int mount, int target)
{
    return or_errno(syscall(SYS_move_mount, mount, "", target, "",
                            MOVE_MOUNT_F_EMPTY_PATH | MOVE_MOUNT_T_EMPTY_PATH));
}
