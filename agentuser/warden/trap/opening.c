#include "warden/trap/opening.h"

#include "base/error.h"
#include "base/file.h"
#include "warden/access/ids.h"
#include "warden/look/tracee.h"
#include "warden/trap/arguments.h"

#include <fcntl.h>
#include <limits.h>
#include <linux/magic.h>
#include <linux/major.h>
#include <sys/statfs.h>
#include <sys/sysmacros.h>
#include <unistd.h>

enum {
    KNOWN_RESOLVE =
        SCOPED | RESOLVE_NO_XDEV | RESOLVE_NO_MAGICLINKS | RESOLVE_NO_SYMLINKS | RESOLVE_CACHED,
    WITH_PATH = O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC,
    NAMELESS = O_TMPFILE & ~O_DIRECTORY,
    LEASE_TRIES = 100,
};

void opening_free(struct opening *opening)
{
    way_end_free(&opening->end);
    close_at(&opening->file);
}

/* As the kernel does. A flag that we do not know is refused as by a kernel that does not. */
static int check_how(const struct open_how *how)
{
    const uint64_t flags = how->flags;
    const bool creates = flags & (O_CREAT | NAMELESS);
    if (flags & ~(uint64_t)KNOWN_OPEN_FLAGS || how->resolve & ~(uint64_t)KNOWN_RESOLVE ||
        (how->resolve & SCOPED) == SCOPED || how->mode & ~(uint64_t)(creates ? ALLPERMS : 0) ||
        (flags & O_PATH && flags & ~(uint64_t)WITH_PATH))
        return -EINVAL;
    TRY(arguments_check_open(flags));
    return how->resolve & RESOLVE_CACHED && (creates || flags & O_TRUNC) ? -EAGAIN : 0;
}

int opening_read_how(struct trapped_call *call)
{
    struct open_how how;
    TRY(arguments_read_extensible(call, call_argument(call, 3), call_argument(call, 4), &how,
                                  sizeof how));
    TRY(check_how(&how));
    call->flags = (unsigned)how.flags;
    call->value = how.mode;
    call->resolve = how.resolve;
    if (tracee_is_full(call->thread))
        return -EMFILE;
    /* We would open what its own rules forbid. */
    return tracee_confines_itself(call->warden, call->thread) ? -ENOSYS : 0;
}

/* What a file of /proc or /dev/tty gives depends on who opens it, and a FIFO could keep us waiting.
 * Nor does the kernel hand over an O_PATH descriptor; one for reading stands in for it. ENOSYS has
 * the program use openat. */
static int check_file(const struct opening *opening)
{
    struct stat status;
    struct statfs system;
    const unsigned flags = opening->flags;
    TRY(or_errno(fstat(opening->file, &status)));
    TRY(or_errno(fstatfs(opening->file, &system)));
    const unsigned mode = status.st_mode;
    if (flags & O_CREAT && flags & O_EXCL)
        return -EEXIST;
    if (flags & O_CREAT && S_ISDIR(mode))
        return -EISDIR;
    if ((flags & O_DIRECTORY || opening->end.slash) && !S_ISDIR(mode))
        return -ENOTDIR;
    if (S_ISLNK(mode) && !(flags & O_PATH))
        return -ELOOP;
    const bool waits = S_ISFIFO(mode) && !(flags & O_NONBLOCK) && (flags & O_ACCMODE) != O_RDWR;
    const bool is_tty = S_ISCHR(mode) && status.st_rdev == makedev(TTYAUX_MAJOR, 0);
    const bool has_no_stand_in = flags & O_PATH && !S_ISDIR(mode) && !S_ISREG(mode);
    return system.f_type == PROC_SUPER_MAGIC || waits || is_tty || has_no_stand_in ? -ENOSYS : 0;
}

int opening_prepare(const struct trapped_call *call, struct opening *ret)
{
    char path[PATH_MAX];
    const unsigned flags = call->flags;
    TRY(tracee_read_text(call->thread, call_argument(call, call->form->name.path), path));
    if (!*path)
        return -ENOENT;
    TRY(way_walk(call->warden, call_way(call, false, path), &ret->end));
    const int umask = flags & (O_CREAT | NAMELESS) ? tracee_umask(call->thread) : 0;
    TRY(umask);
    ret->flags = flags;
    ret->mode = (unsigned)call->value;
    ret->umask = (unsigned)umask;
    ret->file = way_open(&ret->end);
    if (ret->file != -ENOENT || !(flags & O_CREAT)) {
        TRY(ret->file);
        TRY(check_file(ret));
    }
    return tracee_still_waits() ? JUDGE_OPENS : -ESRCH;
}

int opening_of_made(const struct trapped_call *call, unsigned mode, struct opening *ret)
{
    const struct resolved_name *spot = &call->spot;
    ret->end.at = or_errno(fcntl(spot->directory->inside, F_DUPFD_CLOEXEC, 0));
    TRY(ret->end.at);
    ret->end.name = xstrdup(spot->name);
    ret->file = way_open(&ret->end);
    TRY(ret->file);
    ret->flags = call->flags & ~(unsigned)(O_CREAT | O_EXCL | O_TRUNC);
    ret->mode = mode & ALLPERMS;
    ret->made = true;
    TRY(check_file(ret));
    return JUDGE_OPENS;
}

/* No symlink is followed by name, since an absolute one would lead into the host's tree. */
static int open_once(const struct opening *it, unsigned flags)
{
    if (it->file < 0 || flags & NAMELESS) {
        WITH_UMASK(it->umask);
        return it->file < 0
                   ? or_errno(openat(it->end.at, it->end.name, (int)flags | O_EXCL, it->mode))
                   : or_errno(openat(it->file, ".", (int)flags, it->mode));
    }
    flags &= ~(unsigned)O_CREAT;
    if (flags & O_NOFOLLOW && it->end.name)
        return or_errno(openat(it->end.at, it->end.name, (int)flags));
    /* With O_NOFOLLOW, only a directory can have no name. The slash leads past our own link. */
    AUTO_FREE char *path = xprintf("%s%s", FD_NAME(it->file), flags & O_NOFOLLOW ? "/" : "");
    return or_errno(open(path, (int)flags));
}

static int open_patiently(void *data)
{
    const struct opening *it = data;
    const unsigned flags = (it->flags & ~(unsigned)O_PATH) | O_NONBLOCK | O_NOCTTY | O_CLOEXEC;
    int fd = open_once(it, flags);
    for (int i = 0; fd == -EAGAIN && !(it->flags & O_NONBLOCK) && i < LEASE_TRIES; i++) {
        usleep(500);
        fd = open_once(it, flags);
    }
    return fd;
}

/* Whoever makes a file may write it, whatever mode they give it. */
static int open_closed(void *data)
{
    const struct opening *it = data;
    TRY(or_errno(chmod(FD_NAME(it->file), it->mode | S_IRUSR | S_IWUSR)));
    const int fd = open_patiently(data);
    chmod(FD_NAME(it->file), it->mode);
    return fd;
}

int opening_carry_out(struct opening *opening)
{
    int fd = as_agent(open_patiently, opening);
    if (fd == -EACCES && opening->made)
        fd = as_agent(open_closed, opening);
    if (fd >= 0 && !(opening->flags & O_NONBLOCK))
        fcntl(fd, F_SETFL, fcntl(fd, F_GETFL) & ~O_NONBLOCK);
    return opening->flags & O_PATH && (fd == -EACCES || fd == -EPERM) ? -ENOSYS : fd;
}
