#include "filter/forms.h"

#include <sys/syscall.h>

/* Calls that are not here, such as write and ftruncate, need a descriptor that one of these gave.
 * Calls that are newer than this table are hidden by the filter. */
const struct call_form call_forms[] = {
    {SYS_openat, OP_OPEN, {1, 2}, .flags = 3, .value = 4, .follows = true},
    {SYS_unlinkat, OP_REMOVE, {1, 2}, .flags = 3},
    {SYS_utimensat, OP_ATTRIBUTES, {1, 2}, .flags = 4, .follows = true},
    {SYS_mkdirat, OP_CREATE, {1, 2}, .value = 3, .makes_directory = true},
    {SYS_mknodat, OP_CREATE, {1, 2}, .value = 3},
    {SYS_symlinkat, OP_CREATE, .name = {2, 3}},
    {SYS_bind, OP_BIND, {0, 2}, .value = 3},
    {SYS_renameat2, OP_RENAME, {1, 2}, {3, 4}, .flags = 5},
    {SYS_linkat, OP_LINK, {1, 2}, {3, 4}, .flags = 5},
    {SYS_truncate, OP_TRUNCATE, {0, 1}, .follows = true},
    {SYS_fchmod, OP_CHMOD, {1, 0}, .value = 2},
    {SYS_fchmodat, OP_CHMOD, {1, 2}, .value = 3, .follows = true},
    {SYS_fchown, OP_ATTRIBUTES, .name = {1, 0}},
    {SYS_fchownat, OP_ATTRIBUTES, {1, 2}, .flags = 5, .follows = true},
    {SYS_setxattr, OP_XATTR, {0, 1}, .value = 2, .follows = true},
    {SYS_lsetxattr, OP_XATTR, {0, 1}, .value = 2},
    {SYS_fsetxattr, OP_XATTR, {1, 0}, .value = 2},
    {SYS_removexattr, OP_XATTR, {0, 1}, .value = 2, .follows = true},
    {SYS_lremovexattr, OP_XATTR, {0, 1}, .value = 2},
    {SYS_fremovexattr, OP_XATTR, {1, 0}, .value = 2},
    {SYS_faccessat, OP_ACCESS, {1, 2}, .value = 3, .follows = true},
    {SYS_faccessat2, OP_ACCESS, {1, 2}, .flags = 4, .value = 3, .follows = true},
    {SYS_execve, OP_EXEC, .name = {0, 1}},
    {SYS_execveat, OP_EXEC, .name = {1, 2}},
#ifdef SYS_renameat
    {SYS_renameat, OP_RENAME, {1, 2}, .second = {3, 4}},
#endif
#ifdef SYS_open /* Younger architectures have none of these. */
    {SYS_open, OP_OPEN, {0, 1}, .flags = 2, .value = 3, .follows = true},
    {SYS_creat, OP_OPEN, {0, 1}, .value = 2, .follows = true},
    {SYS_unlink, OP_REMOVE, .name = {0, 1}},
    {SYS_rmdir, OP_REMOVE, .name = {0, 1}},
    {SYS_mkdir, OP_CREATE, {0, 1}, .value = 2, .makes_directory = true},
    {SYS_mknod, OP_CREATE, {0, 1}, .value = 2},
    {SYS_symlink, OP_CREATE, .name = {0, 2}},
    {SYS_rename, OP_RENAME, {0, 1}, .second = {0, 2}},
    {SYS_link, OP_LINK, {0, 1}, .second = {0, 2}},
    {SYS_chmod, OP_CHMOD, {0, 1}, .value = 2, .follows = true},
    {SYS_chown, OP_ATTRIBUTES, {0, 1}, .follows = true},
    {SYS_lchown, OP_ATTRIBUTES, .name = {0, 1}},
    {SYS_utime, OP_ATTRIBUTES, {0, 1}, .follows = true},
    {SYS_utimes, OP_ATTRIBUTES, {0, 1}, .follows = true},
    {SYS_futimesat, OP_ATTRIBUTES, {1, 2}, .follows = true},
    {SYS_access, OP_ACCESS, {0, 1}, .value = 2, .follows = true},
#endif
    {SYS_openat2, OP_OPEN, {1, 2}, .follows = true, .flags_in_memory = true},
    {CALL_FCHMODAT2, OP_CHMOD, {1, 2}, .flags = 4, .value = 3, .follows = true},
    {CALL_SETXATTRAT, OP_XATTR, {1, 2}, .flags = 3, .value = 4, .follows = true},
    {CALL_REMOVEXATTRAT, OP_XATTR, {1, 2}, .flags = 3, .value = 4, .follows = true},
    {SYS_landlock_restrict_self, .operation = OP_CONFINE},
};
const size_t call_form_count = COUNT(call_forms);

_Static_assert(sizeof(long) == 8, "32-bit architectures have more calls than this table");

const struct call_form *call_form_of(int number)
{
    for (size_t i = 0; i < COUNT(call_forms); i++)
        if (call_forms[i].number == number)
            return &call_forms[i];
    return NULL;
}
