#include "warden/trap/bulk.h"

#include "base/path.h"
#include "base/text.h"
#include "warden/access/ids.h"
#include "warden/look/tracee.h"

#include <string.h>
#include <sys/syscall.h>
#include <sys/uio.h>

/* Making a file for the agent takes twice as long, which only a thread that makes many will feel.
 */
enum { BULK = 100, LONGEST_PATH = 256 };
#define TRUST (NANOSECONDS / 50)

static _Thread_local struct maker {
    pid_t thread;
    unsigned made;
    uint64_t mount, inode; /* of the directory of its latest file */
    int64_t judged;
} makers[16];

static struct maker *maker_of(pid_t thread)
{
    struct maker *maker = &makers[(size_t)thread % COUNT(makers)];
    if (maker->thread != thread)
        *maker = (struct maker){.thread = thread};
    return maker;
}

static bool is_exclusive(unsigned flags, uint64_t mode)
{
    const unsigned access = flags & O_ACCMODE;
    return !(~flags & (O_CREAT | O_EXCL)) && (access == O_WRONLY || access == O_RDWR) &&
           !(flags & ~KNOWN_OPEN_FLAGS) && !(mode & (S_ISUID | S_ISGID));
}

bool bulk_admits(const struct trapped_call *call)
{
    const struct resolved_name *spot = &call->spot;
    struct maker *maker = maker_of(call->thread);
    if (!(call->warden->watch & WATCH_WITNESSED) || call->form->flags_in_memory ||
        spot->zone->kind != ZONE_WRITE || spot->zone->method != METHOD_VIEW ||
        !is_exclusive(call->flags, call->value) || (maker->made < BULK && ++maker->made < BULK))
        return false;
    *maker = (struct maker){call->thread, BULK, spot->directory->mount,
                            (uint64_t)spot->directory->node.inode, time_steady()};
    return true;
}

bool bulk_goes_on(const struct seccomp_notif *call)
{
    const __u64 *arguments = call->data.args;
    const pid_t thread = (pid_t)call->pid;
    const struct maker *maker = maker_of(thread);
    if (call->data.nr != SYS_openat || !is_exclusive((unsigned)arguments[2], arguments[3]) ||
        maker->made < BULK || time_steady() - maker->judged > TRUST)
        return false;
    char path[LONGEST_PATH];
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): an address in the agent's memory */
    const struct iovec here = {path, sizeof path}, there = {(void *)arguments[1], sizeof path};
    const ssize_t size = process_vm_readv(thread, &here, 1, &there, 1, 0);
    if (size <= 0 || !memchr(path, '\0', (size_t)size))
        return false;
    const int start = (int)arguments[0], head = (int)(path_name(path) - path);
    AUTO_FREE char *way = *path == '/'        ? xprintf("%d/root%.*s", thread, head, path)
                          : start == AT_FDCWD ? xprintf("%d/cwd/%.*s", thread, head, path)
                                              : xprintf("%d/fd/%d/%.*s", thread, start, head, path);
    struct statx status;
    AS_ACCOUNT;
    return statx(proc_fd(), way, 0, STATX_INO | STATX_MNT_ID, &status) == 0 &&
           status.stx_mnt_id == maker->mount && status.stx_ino == maker->inode;
}
