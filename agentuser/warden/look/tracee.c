#include "warden/look/tracee.h"

#include "base/error.h"
#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "warden/access/ids.h"
#include "warden/access/monitor.h"

#include <fcntl.h>
#include <limits.h>
#include <linux/seccomp.h>
#include <signal.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

enum { PAGE = 4096, SHORT_TEXT = 256, WANTED = STATX_MODE | STATX_INO | STATX_MNT_ID | STATX_UID };
enum { LARGEST_MAPS = 16 << 20 };
#define LONGEST_CALL (2 * NANOSECONDS)
enum { LONGEST_RUN = 2 }; /* clock ticks; a single one can come of rounding */

static struct {
    int listener;
    uint64_t id;
} attended = {-1, 0};

void tracee_attend(int listener, uint64_t call_id)
{
    attended.listener = listener;
    attended.id = call_id;
}

bool tracee_still_waits(void)
{
    return attended.listener < 0 ||
           TEMP_FAILURE_RETRY(
               ioctl(attended.listener, SECCOMP_IOCTL_NOTIF_ID_VALID, &attended.id)) == 0;
}

int proc_fd(void)
{
    static int fd = -1;
    if (fd < 0)
        fd = open("/proc", O_PATH | O_DIRECTORY | O_CLOEXEC);
    return fd;
}

/* Root opens what is closed to us: that of a thread which is not dumpable, or that Yama or hidepid
 * hides. */
int tracee_open_name(pid_t thread, const char *name, int flags)
{
    char path[64];
    snprintf(path, sizeof path, "%d/%s", thread, name);
    const int fd = or_errno(openat(proc_fd(), path, flags | O_CLOEXEC));
    const bool is_closed = fd == -EACCES || fd == -EPERM || (fd == -ENOENT && kill(thread, 0) == 0);
    return is_closed ? ASK_TO_OPEN("peek", thread, name) : fd;
}

int tracee_open(pid_t thread, int fd, bool at_root)
{
    char name[32];
    if (at_root || fd == AT_FDCWD)
        snprintf(name, sizeof name, "%s", at_root ? "root" : "cwd");
    else
        snprintf(name, sizeof name, "fd/%d", fd);
    const int start = tracee_open_name(thread, name, O_PATH);
    return start == -ENOENT || start == -EINVAL ? -EBADF : start;
}

/* Calls come in runs from a few threads, so their handles are kept. Those go stale if it dies. */
static struct handles {
    pid_t thread;
    int pidfd, directory, status;
} recent[16];

static void handles_close(struct handles *handles)
{
    if (TAKE(handles->thread, 0)) {
        close_at(&handles->pidfd);
        close_at(&handles->directory);
        close_at(&handles->status);
    }
}

void tracee_forget(void)
{
    for (size_t i = 0; i < COUNT(recent); i++)
        handles_close(&recent[i]);
}

static struct handles *handles_of(pid_t thread)
{
    struct handles *handles = &recent[(size_t)thread % COUNT(recent)];
    if (handles->thread != thread) {
        handles_close(handles);
        *handles = (struct handles){thread, -1, -1, -1};
    }
    return handles;
}

static int copy_descriptor(pid_t thread, int fd)
{
    const unsigned one_thread = O_EXCL; /* PIDFD_THREAD */
    struct handles *handles = handles_of(thread);
    if (handles->pidfd < 0 &&
        (handles->pidfd = (int)syscall(SYS_pidfd_open, thread, one_thread)) < 0)
        handles->pidfd = (int)syscall(SYS_pidfd_open, thread, 0);
    return handles->pidfd < 0 ? -ESRCH : or_errno(syscall(SYS_pidfd_getfd, handles->pidfd, fd, 0));
}

static int quick_stat(pid_t thread, int fd, const char *path, struct statx *ret)
{
    if (fd != AT_FDCWD && *path != '/') {
        AUTO_CLOSE int copy = copy_descriptor(thread, fd);
        TRY(copy);
        if (!*path)
            return or_errno(statx(copy, path, AT_EMPTY_PATH, WANTED, ret));
        AS_ACCOUNT;
        return or_errno(statx(copy, path, 0, WANTED, ret));
    }
    AS_ACCOUNT;
    struct handles *handles = handles_of(thread);
    if (handles->directory < 0) {
        AUTO_FREE char *name = xprintf("%d", thread);
        handles->directory = openat(proc_fd(), name, O_PATH | O_CLOEXEC);
    }
    AUTO_FREE char *way = path_join(*path == '/' ? "root" : "cwd", path);
    return or_errno(statx(handles->directory, way, 0, WANTED, ret));
}

struct stat_job {
    pid_t thread;
    int fd;
    const char *path;
    struct statx *ret;
};

static int slow_stat(void *data)
{
    const struct stat_job *look = data;
    AUTO_CLOSE int start = tracee_open(look->thread, look->fd, *look->path == '/');
    TRY(start);
    const char *way = look->path + strspn(look->path, "/");
    return or_errno(statx(start, way, AT_EMPTY_PATH, WANTED, look->ret));
}

int tracee_stat(pid_t thread, int fd, const char *path, struct statx *ret)
{
    if (quick_stat(thread, fd, path, ret) == 0)
        return 0;
    handles_close(handles_of(thread));
    return as_agent(slow_stat, &(struct stat_job){thread, fd, path, ret});
}

int tracee_read(pid_t thread, uint64_t address, void *ret, size_t size)
{
    struct iovec here = {ret, size}, there = {(void *)address, size};
    ssize_t got = process_vm_readv(thread, &here, 1, &there, 1, 0);
    if (got < 0 && errno != EFAULT) {
        AS_ACCOUNT;
        AUTO_CLOSE int memory = tracee_open_name(thread, "mem", O_RDONLY);
        if (memory < 0)
            return tracee_still_waits() ? -EPERM : -ESRCH;
        got = pread(memory, ret, size, (off_t)address);
    }
    return !tracee_still_waits() ? -ESRCH : got == (ssize_t)size ? 0 : -EFAULT;
}

int tracee_read_text(pid_t thread, uint64_t address, char *ret)
{
    for (size_t done = 0; done < PATH_MAX;) {
        size_t size = PAGE - (address + done) % PAGE, room = done ? PATH_MAX - done : SHORT_TEXT;
        size = size < room ? size : room;
        TRY(tracee_read(thread, address + done, ret + done, size));
        if (memchr(ret + done, '\0', size))
            return 0;
        done += size;
    }
    return -ENAMETOOLONG;
}

static bool read_line(pid_t thread, const char *file, char *ret, size_t size)
{
    AUTO_CLOSE int fd = tracee_open_name(thread, file, O_RDONLY);
    ssize_t got = fd < 0 ? -1 : read(fd, ret, size - 1);
    ret[got > 0 ? got : 0] = '\0';
    return got > 0;
}

unsigned tracee_flags(pid_t thread, int fd)
{
    static const char key[] = "\nflags:";
    char text[128];
    AUTO_FREE char *name = xprintf("fdinfo/%d", fd);
    const char *line = read_line(thread, name, text, sizeof text) ? strstr(text, key) : NULL;
    return line ? (unsigned)strtoul(line + strlen(key), NULL, 8) : O_PATH;
}

char tracee_state(pid_t thread)
{
    static const char key[] = "\nState:\t";
    char text[256];
    const char *line = read_line(thread, "status", text, sizeof text) ? strstr(text, key) : NULL;
    return line ? line[strlen(key)] : '\0';
}

int tracee_umask(pid_t thread)
{
    static const char key[] = "\nUmask:"; /* A newline in the name before it is escaped. */
    char text[256];
    for (int tries = 0; tries < 2; tries++, handles_close(handles_of(thread))) {
        struct handles *handles = handles_of(thread);
        if (handles->status < 0)
            handles->status = tracee_open_name(thread, "status", O_RDONLY);
        const ssize_t size = pread(handles->status, text, sizeof text - 1, 0);
        text[size > 0 ? size : 0] = '\0';
        const char *line = strstr(text, key);
        if (line)
            return (int)(strtoul(line + strlen(key), NULL, 8) & ACCESSPERMS);
    }
    return -ESRCH;
}

/* The lowest free number is given out, so there is room if the highest is free. */
bool tracee_may_be_full(pid_t thread)
{
    struct rlimit limit;
    if (prlimit(thread, RLIMIT_NOFILE, NULL, &limit) < 0 || limit.rlim_cur == 0)
        return true;
    AUTO_CLOSE int copy = copy_descriptor(thread, (int)limit.rlim_cur - 1);
    return copy >= 0;
}

bool tracee_is_full(pid_t thread)
{
    struct rlimit limit;
    if (prlimit(thread, RLIMIT_NOFILE, NULL, &limit) < 0)
        return false;
    for (int fd = (int)limit.rlim_cur; fd-- > 0;) {
        AUTO_CLOSE int copy = copy_descriptor(thread, fd);
        if (copy < 0)
            return false;
    }
    return true;
}

/* The mark is a lower hard limit on file locks: children inherit it, nobody can take it off, and
 * the kernel does not enforce it. */
static enum { NONE_MARKED, SOME_MARKED, ALL_COUNT } marks;

void tracee_mark_confined(pid_t thread)
{
    struct rlimit limit;
    bool marked = prlimit(thread, RLIMIT_LOCKS, NULL, &limit) == 0 && limit.rlim_max > 0;
    if (marked) {
        limit.rlim_max--;
        limit.rlim_cur = limit.rlim_cur < limit.rlim_max ? limit.rlim_cur : limit.rlim_max;
        marked = prlimit(thread, RLIMIT_LOCKS, &limit, NULL) == 0;
    }
    marks = marked && marks != ALL_COUNT ? SOME_MARKED : ALL_COUNT;
}

bool tracee_confines_itself(const struct warden *warden, pid_t thread)
{
    struct rlimit first, limit;
    return marks == ALL_COUNT ||
           (marks == SOME_MARKED &&
            (prlimit(warden->usher, RLIMIT_LOCKS, NULL, &first) < 0 ||
             prlimit(thread, RLIMIT_LOCKS, NULL, &limit) < 0 || limit.rlim_max != first.rlim_max));
}

bool tracee_shares_mapping(pid_t thread, int64_t inode)
{
    AS_ACCOUNT;
    AUTO_BUF struct buf maps = {0};
    AUTO_CLOSE int fd = tracee_open_name(thread, "maps", O_RDONLY);
    if (fd < 0 || read_all(fd, LARGEST_MAPS, &maps) < 0 || !maps.size)
        return false;
    char *rest = NULL, sharing, number[24];
    /* The device is left out: before Linux 6.8 it is that of the layer below. */
    for (char *line = strtok_r(maps.data, "\n", &rest); line; line = strtok_r(NULL, "\n", &rest))
        if (sscanf(line, "%*s %*3c%c %*s %*s %23s", &sharing, number) == 2 && sharing == 's' &&
            strtoull(number, NULL, 10) == (uint64_t)inode)
            return true;
    return false;
}

static _Atomic pid_t unanswered[MOST_ANSWERING];

_Atomic pid_t *flight_hold(pid_t thread)
{
    size_t i = 0;
    while (unanswered[i])
        i = (i + 1) % COUNT(unanswered);
    unanswered[i] = thread;
    return &unanswered[i];
}

bool flight_is_over(struct flight *flight)
{
    const pid_t thread = flight->thread;
    if (!thread)
        return true;
    for (size_t i = 0; i < COUNT(unanswered); i++)
        if (unanswered[i] == thread)
            return false;
    enum { STATE_TO_USER_TIME = 11 }; /* fields */
    char line[512], name[32];
    snprintf(name, sizeof name, "task/%d/stat", thread); /* The other has all threads' time. */
    const char *field = read_line(thread, name, line, sizeof line) ? strrchr(line, ')') : NULL;
    /* Within a call on a file, a thread either runs or waits uninterruptibly. */
    bool over = !field || !field[1] || (field[2] != 'R' && field[2] != 'D') ||
                time_steady() - flight->since > LONGEST_CALL;
    for (int i = 0; field && i <= STATE_TO_USER_TIME; i++)
        field = strchr(field + 1, ' ');
    /* Time in the kernel proves nothing: on overlayfs a mere chmod may copy a whole file. */
    if (!over && field) {
        int64_t ran = strtoll(field, NULL, 10) + 1;
        flight->ran = flight->ran ? flight->ran : ran;
        over = ran - flight->ran >= LONGEST_RUN;
    }
    if (over)
        flight->thread = 0;
    return over;
}
