#include "warden/trap/arguments.h"

#include "base/error.h"
#include "warden/look/tracee.h"

#include <limits.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/xattr.h>
#include <unistd.h>
#include <utime.h>

enum {
    PAGE = 4096,
    NAMELESS = O_TMPFILE & ~O_DIRECTORY,
    LOOKUP_FLAGS = AT_SYMLINK_NOFOLLOW | AT_EMPTY_PATH,
};

/* The kernel's struct xattr_args, which is newer than some of the headers that we build with. */
struct xattr_value {
    uint64_t address;
    uint32_t size, flags;
};

static int only(uint64_t flags, uint64_t known)
{
    return flags & ~known ? -EINVAL : 0;
}

/* The argument that follows the first path, or the descriptor if there is no path. */
static uint64_t after_name(const struct trapped_call *call)
{
    const struct name_arguments name = call->form->name;
    return call_argument(call, (name.path ? name.path : name.fd) + 1U);
}

int arguments_check_open(uint64_t flags)
{
    if (flags & O_CREAT && flags & O_DIRECTORY)
        return -EINVAL;
    return flags & NAMELESS && !(flags & O_DIRECTORY && flags & O_ACCMODE) ? -EINVAL : 0;
}

int arguments_read_extensible(const struct trapped_call *call, uint64_t address, uint64_t size,
                              void *ret, size_t known)
{
    static const char zeros[PAGE];
    char rest[PAGE];
    if (size < known || size > PAGE)
        return size < known ? -EINVAL : -E2BIG;
    for (uint64_t at = address + known, left = size - known; left > 0;) {
        const size_t part = PAGE - at % PAGE < left ? PAGE - at % PAGE : left;
        TRY(tracee_read(call->thread, at, rest, part));
        if (memcmp(rest, zeros, part) != 0)
            return -E2BIG;
        at += part;
        left -= part;
    }
    return tracee_read(call->thread, address, ret, known);
}

static int check_creation(const struct trapped_call *call)
{
    char target[PATH_MAX];
    if (call->form->makes_directory)
        return 0;
    if (!call->form->value) {
        TRY(tracee_read_text(call->thread, call_argument(call, 1), target));
        return *target ? 0 : -ENOENT;
    }
    const unsigned type = call->value & S_IFMT;
    if (!type || S_ISREG(type) || S_ISCHR(type) || S_ISBLK(type) || S_ISFIFO(type) ||
        S_ISSOCK(type))
        return 0;
    return S_ISDIR(type) ? -EPERM : -EINVAL;
}

static int read_times(const struct trapped_call *call, void *times, size_t size)
{
    return after_name(call) ? tracee_read(call->thread, after_name(call), times, size) : 0;
}

static int check_timespecs(const struct trapped_call *call)
{
    struct timespec times[2] = {{0}};
    TRY(read_times(call, times, sizeof times));
    if (times[0].tv_nsec == UTIME_OMIT && times[1].tv_nsec == UTIME_OMIT)
        return ARGUMENTS_ASK_NOTHING;
    return only(call->flags, call_has_no_path(call) ? 0 : LOOKUP_FLAGS);
}

static int check_attributes(const struct trapped_call *call)
{
    switch (call->form->number) {
    case SYS_utimensat:
        return check_timespecs(call);
#ifdef SYS_utime
    case SYS_utime:
        return read_times(call, &(struct utimbuf){0}, sizeof(struct utimbuf));
    case SYS_utimes:
    case SYS_futimesat: {
        struct timeval times[2] = {{0}};
        TRY(read_times(call, times, sizeof times));
        for (size_t i = 0; i < COUNT(times); i++)
            if (times[i].tv_usec < 0 || times[i].tv_usec >= 1000000)
                return -EINVAL;
        return 0;
    }
#endif
    default:
        return only(call->flags, LOOKUP_FLAGS);
    }
}

void xattr_change_free(struct xattr_change *change)
{
    buf_free(&change->value);
}

static bool removes_xattr(int number)
{
    return number == SYS_removexattr || number == SYS_lremovexattr || number == SYS_fremovexattr ||
           number == CALL_REMOVEXATTRAT;
}

static int find_xattr_value(const struct trapped_call *call, struct xattr_value *ret)
{
    const unsigned name = call->form->value;
    const uint64_t address = call_argument(call, name + 1), size = call_argument(call, name + 2);
    if (call->form->number == CALL_SETXATTRAT)
        return arguments_read_extensible(call, address, size, ret, sizeof *ret);
    *ret = (struct xattr_value){address, size < UINT32_MAX ? (uint32_t)size : UINT32_MAX,
                                (uint32_t)call_argument(call, name + 3)};
    return 0;
}

int arguments_read_xattr(const struct trapped_call *call, struct xattr_change *ret)
{
    char name[PATH_MAX];
    struct xattr_value value = {0};
    ret->removes = removes_xattr(call->form->number);
    if (!ret->removes)
        TRY(find_xattr_value(call, &value));
    TRY(only(call->flags, LOOKUP_FLAGS));
    TRY(only(value.flags, XATTR_CREATE | XATTR_REPLACE));
    ret->flags = (int)value.flags;
    const int result = tracee_read_text(call->thread, call->value, name);
    if (result == -ENAMETOOLONG || (result == 0 && (!*name || strlen(name) > XATTR_NAME_MAX)))
        return -ERANGE;
    TRY(result);
    if (value.size == 0 || value.size > XATTR_SIZE_MAX)
        return value.size ? -E2BIG : 0;
    TRY(tracee_read(call->thread, value.address, buf_reserve(&ret->value, value.size), value.size));
    ret->value.size = value.size;
    return 0;
}

static int check_xattr(const struct trapped_call *call)
{
    AUTO_XATTR_CHANGE struct xattr_change change = {0};
    return arguments_read_xattr(call, &change);
}

int arguments_check(const struct trapped_call *call)
{
    const unsigned flags = call->flags;
    switch (call->form->operation) {
    case OP_OPEN:
        TRY(arguments_check_open(flags));
        return tracee_is_full(call->thread) ? -EMFILE : 0;
    case OP_CREATE:
        return check_creation(call);
    case OP_BIND:
        return (uint32_t)call->value > sizeof(struct sockaddr_storage) ? -EINVAL : 0;
    case OP_REMOVE:
        return only(flags, AT_REMOVEDIR);
    case OP_RENAME:
        return only(flags,
                    flags & RENAME_EXCHANGE ? RENAME_EXCHANGE : RENAME_NOREPLACE | RENAME_WHITEOUT);
    case OP_LINK:
        return only(flags, AT_SYMLINK_FOLLOW | AT_EMPTY_PATH);
    case OP_TRUNCATE:
        return (int64_t)after_name(call) < 0 ? -EINVAL : 0;
    case OP_CHMOD:
        return only(flags, LOOKUP_FLAGS);
    case OP_ATTRIBUTES:
        return check_attributes(call);
    case OP_XATTR:
        return check_xattr(call);
    case OP_ACCESS:
        TRY(only((unsigned)call->value, R_OK | W_OK | X_OK));
        return only(flags, LOOKUP_FLAGS | AT_EACCESS);
    default:
        return 0;
    }
}
