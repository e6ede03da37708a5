/* random-changes SEED STEPS PROCESSES THREADS
 * Each thread of each process tries STEPS random operations below the current directory, on so few
 * names that they often meet, and prints their outcomes. No symlink leads upward, so nothing else
 * is touched. With one thread in all, a seed always does the same. */
#include "base/mem.h"

#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/acl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <sys/xattr.h>
#include <unistd.h>

enum { HELD = 3, MOST_THREADS = 8, TEXT_SIZE = 64, LETTERS = 5 };

struct name {
    int dirfd;
    char path[sizeof "a/b/c"];
};

static _Thread_local uint64_t state;
static _Thread_local int files[HELD], directories[HELD];
static _Thread_local struct name one, other;
static _Thread_local char text[TEXT_SIZE];
static unsigned steps;

static unsigned below(unsigned limit)
{
    state = state * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
    return (unsigned)(state >> 33) % limit;
}

static struct name pick_name(void)
{
    struct name name = {below(4) ? AT_FDCWD : directories[below(HELD)], ""};
    for (size_t depth = 1 + below(2) + !below(4), i = 0; i < depth; i++) {
        name.path[2 * i] = (char)('a' + below(i + 1 < depth ? 2 : LETTERS));
        name.path[2 * i + 1] = i + 1 < depth ? '/' : '\0';
    }
    return name;
}

static mode_t pick_mode(void)
{
    static const mode_t modes[] = {0644, 0600, 0755, 0444, 0700, 0775, 0555, 0750, 0755, 0711};
    return modes[below(COUNT(modes))];
}

static int held_file(void)
{
    return files[below(HELD)];
}

/* No FIFO may keep us waiting, or pass on what we write. */
static int open_file(int flags)
{
    struct stat status;
    int fd = openat(one.dirfd, one.path, flags | O_NONBLOCK | O_CLOEXEC, pick_mode());
    if (fd < 0 || (fstat(fd, &status) == 0 && S_ISREG(status.st_mode)))
        return fd;
    close(fd);
    errno = ENXIO;
    return -1;
}

static int put(int fd)
{
    return fd < 0 || write(fd, text, strlen(text)) < 0 ? -1 : 0;
}

static int put_once(int flags)
{
    AUTO_CLOSE int fd = open_file(flags);
    return put(fd);
}

static int hold(int *slot, int fd)
{
    if (fd < 0)
        return -1;
    close_at(slot);
    *slot = fd;
    return 0;
}

/* The kernel does the storing: if another thread truncates, that is an error and not a signal. */
static int put_mapped(void)
{
    AUTO_CLOSE int fd = open_file(O_RDWR), source = memfd_create("text", MFD_CLOEXEC);
    char *map = fd < 0 ? MAP_FAILED : mmap(NULL, 4, PROT_WRITE, MAP_SHARED, fd, 0);
    if (map == MAP_FAILED)
        return -1;
    close_at(&fd);
    int result = put(source) < 0 || pread(source, map, 4, 0) < 0 ? -1 : 0;
    munmap(map, 4);
    return result;
}

static int save_by_rename(void)
{
    struct name target = one;
    one.path[strlen(one.path) - 1] = 't';
    return put_once(O_WRONLY | O_CREAT | O_TRUNC) < 0
               ? -1
               : renameat(one.dirfd, one.path, target.dirfd, target.path);
}

static int name_unnamed(void)
{
    AUTO_CLOSE int fd = open(".", O_TMPFILE | O_WRONLY | O_CLOEXEC, pick_mode());
    AUTO_FREE char *path = xprintf("/proc/self/fd/%d", fd);
    if (put(fd) < 0 || linkat(AT_FDCWD, path, one.dirfd, one.path, AT_SYMLINK_FOLLOW) < 0)
        return -1;
    return put(fd);
}

static int set_acl(acl_type_t type)
{
    acl_t acl = acl_from_text(below(2) ? "u::rwx,u:1:r--,g::r-x,m::r-x,o::---"
                                       : "u::rwx,g::r--,g:2:rw-,m::rw-,o::r--");
    int result = acl_set_file(one.path, type, acl);
    acl_free(acl);
    return result;
}

static const struct timespec *pick_times(void)
{
    static _Thread_local struct timespec times[2];
    times[0] = times[1] = (struct timespec){1000000000 + below(100000000), below(1000)};
    return times;
}

/* Through a descriptor for reading, the old time would be lost: see SECURITY.md. */
static int date_held(void)
{
    const int fd = held_file();
    const struct timespec *times = pick_times();
    return fcntl(fd, F_GETFL) & O_ACCMODE ? futimens(fd, times) : 0;
}

static int move(unsigned flags)
{
    return renameat2(one.dirfd, one.path, other.dirfd, other.path, flags);
}

static int hold_directory(void)
{
    int fd = openat(one.dirfd, one.path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    return hold(&directories[below(HELD)], fd);
}

static int hold_file(int flags)
{
    int fd = open_file(flags);
    return hold(&files[below(HELD)], fd);
}

#define OPERATIONS(X)                                                                              \
    X(create, 4, put_once(O_WRONLY | O_CREAT | O_EXCL))                                            \
    X(replace, 2, put_once(O_WRONLY | O_CREAT | O_TRUNC))                                          \
    X(overwrite, 1, put_once(O_WRONLY))                                                            \
    X(append, 2, put_once(O_WRONLY | O_APPEND))                                                    \
    X(truncate, 1, truncate(one.path, (off_t)strlen(text)))                                        \
    X(mmap, 1, put_mapped())                                                                       \
    X(save, 2, save_by_rename())                                                                   \
    X(unlink, 4, unlinkat(one.dirfd, one.path, 0))                                                 \
    X(mkdir, 5, mkdirat(one.dirfd, one.path, pick_mode() | S_IRWXU))                               \
    X(rmdir, 2, unlinkat(one.dirfd, one.path, AT_REMOVEDIR))                                       \
    X(rename, 4, move(0))                                                                          \
    X(noreplace, 1, move(RENAME_NOREPLACE))                                                        \
    X(exchange, 2, move(RENAME_EXCHANGE))                                                          \
    X(link, 3, linkat(one.dirfd, one.path, other.dirfd, other.path, 0))                            \
    X(symlink, 1, symlinkat(other.path, one.dirfd, one.path))                                      \
    X(tmpfile, 1, name_unnamed())                                                                  \
    X(mkfifo, 1, mkfifoat(one.dirfd, one.path, 0644))                                              \
    X(chmod, 2, fchmodat(one.dirfd, one.path, pick_mode(), 0))                                     \
    X(utimes, 1, utimensat(one.dirfd, one.path, pick_times(), 0))                                  \
    X(lutimes, 1, utimensat(one.dirfd, one.path, pick_times(), AT_SYMLINK_NOFOLLOW))               \
    X(setxattr, 2, setxattr(one.path, "user.note", text, strlen(text), 0))                         \
    X(removexattr, 1, removexattr(one.path, "user.note"))                                          \
    X(acl, 1, set_acl(below(3) ? ACL_TYPE_ACCESS : ACL_TYPE_DEFAULT))                              \
    X(hold_directory, 1, hold_directory())                                                         \
    X(hold_file, 2, hold_file(below(3) ? O_RDWR | O_CREAT : O_RDONLY))                             \
    X(write, 2, put(held_file()))                                                                  \
    X(ftruncate, 1, ftruncate(held_file(), (off_t)strlen(text)))                                   \
    X(fchmod, 1, fchmod(held_file(), 0640))                                                        \
    X(futimens, 1, date_held())                                                                    \
    X(fsetxattr, 1, fsetxattr(held_file(), "user.other", text, strlen(text), 0))

#define DEFINE(name, weight, call)                                                                 \
    static int try_##name(void)                                                                    \
    {                                                                                              \
        return (call);                                                                             \
    }
OPERATIONS(DEFINE)

#define LIST(name, weight, call) {#name, (weight), try_##name},
static const struct operation {
    const char *name;
    unsigned weight;
    int (*run)(void);
} operations[] = {OPERATIONS(LIST)};

static const struct operation *pick_operation(void)
{
    for (;;) {
        const struct operation *operation = &operations[below(COUNT(operations))];
        if (below(5) < operation->weight)
            return operation;
    }
}

static void *work(void *seed)
{
    state = *(const uint64_t *)seed;
    for (size_t i = 0; i < HELD; i++) {
        files[i] = -1;
        directories[i] = open(".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    }
    for (unsigned i = 0; i < steps; i++) {
        const struct operation *operation = pick_operation();
        one = pick_name();
        other = pick_name();
        unsigned width = below(TEXT_SIZE / 2);
        snprintf(text, sizeof text, "%-*u", (int)width, below(1000000));
        const char *outcome = operation->run() < 0 ? strerrorname_np(errno) : "ok";
        printf("%u %s %s%s %s%s %s\n", i, operation->name, one.dirfd < 0 ? "" : "@", one.path,
               other.dirfd < 0 ? "" : "@", other.path, outcome);
    }
    return NULL;
}

static void run_threads(uint64_t seed, unsigned count)
{
    pthread_t threads[MOST_THREADS];
    uint64_t seeds[MOST_THREADS];
    for (unsigned i = 0; i < count; i++) {
        seeds[i] = (seed * MOST_THREADS + i) * UINT64_C(0x9e3779b97f4a7c15);
        if (pthread_create(&threads[i], NULL, work, &seeds[i]) != 0)
            errx(1, "cannot start a thread");
    }
    for (unsigned i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
}

int main(int argc, char **argv)
{
    if (argc != 5 || strtoul(argv[4], NULL, 10) > MOST_THREADS)
        errx(2, "usage: random-changes SEED STEPS PROCESSES THREADS");
    const uint64_t seed = strtoull(argv[1], NULL, 10), processes = strtoul(argv[3], NULL, 10);
    steps = strtoul(argv[2], NULL, 10);
    setvbuf(stdout, NULL, _IOLBF, 0);
    for (uint64_t i = 0; i < processes; i++) {
        pid_t child = fork();
        if (child < 0)
            err(1, "fork");
        if (child == 0) {
            run_threads(seed * processes + i, strtoul(argv[4], NULL, 10));
            return 0;
        }
    }
    int status = 0;
    while (status == 0 && wait(&status) > 0)
        continue;
    return status != 0;
}
