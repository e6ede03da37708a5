#include "cli/report_file.h"

#include "base/error.h"
#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "terminal/output.h"

#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <signal.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

bool report_file_is_open(const struct report_file *file)
{
    return file->path || file->fd >= 0;
}

void report_file_close(struct report_file *file)
{
    free_at(&file->path);
    close_at(&file->fd);
}

static bool is_same_file(const struct stat *one, const struct stat *other)
{
    return one->st_dev == other->st_dev && one->st_ino == other->st_ino;
}

static int check_not_shared(const struct stat *status)
{
    struct stat stream;
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO && !S_ISCHR(status->st_mode); fd++)
        if (fstat(fd, &stream) == 0 && is_same_file(status, &stream))
            return fail(EINVAL, "the agent has that as descriptor %d (name another, or use --json)",
                        fd);
    return 0;
}

/* The descriptor that `name` stands for, or -1. */
static int descriptor_named(const char *name)
{
    static const char *const streams[] = {"/dev/stdin", "/dev/stdout", "/dev/stderr"};
    for (size_t i = 0; i < COUNT(streams); i++)
        if (strcmp(name, streams[i]) == 0)
            return (int)i;
    const char *digits = path_below("/dev/fd", name);
    if (!digits)
        digits = path_below("/proc/self/fd", name);
    int64_t number;
    return digits && parse_count(digits, &number) == 0 && number <= INT_MAX ? (int)number : -1;
}

static int open_descriptor(int fd, struct report_file *ret)
{
    struct stat status;
    if (fstat(fd, &status) < 0 || (fcntl(fd, F_GETFL) & O_ACCMODE) == O_RDONLY)
        return fail(EBADF, "it is not open for writing (add %d>FILE; sudo closes it)", fd);
    TRY(check_not_shared(&status));
    if ((ret->fd = fcntl(fd, F_DUPFD_CLOEXEC, 0)) < 0)
        return fail(errno, "%m");
    if (fd > STDERR_FILENO)
        close(fd); /* No program that we start may hold it open. */
    if (S_ISREG(status.st_mode) && status.st_nlink)
        ret->path = realpath(FD_NAME(ret->fd), NULL);
    return 0;
}

/* The shell's name for the current directory may have symlinks, which the user has followed. */
static const char *from_here(const char *name)
{
    AUTO_FREE char *here = get_current_dir_name();
    const char *rest = here && path_is_clean(here) ? path_below(here, name) : NULL;
    return rest && *rest != '/' ? rest : name;
}

/* An earlier agent's symlink looks like one of the user's. Only root's are followed. */
static int open_directory(char *way)
{
    AUTO_CLOSE int at = open(*way == '/' ? "/" : ".", O_PATH | O_CLOEXEC);
    for (const char *part; at >= 0 && (part = strsep(&way, "/"));) {
        struct stat status;
        if (!*part)
            continue;
        if (fstatat(at, part, &status, AT_SYMLINK_NOFOLLOW) < 0)
            return fail(errno, "%s: %m (its directory must exist)", part);
        const bool follows = status.st_uid == 0 && getuid() != 0;
        if (S_ISLNK(status.st_mode) && !follows)
            return fail(ELOOP, "%s is a symlink (name the place that it leads to)", part);
        AUTO_CLOSE int above = at;
        at = openat(above, part, O_PATH | O_DIRECTORY | O_CLOEXEC | (follows ? 0 : O_NOFOLLOW));
    }
    return at < 0 ? fail(errno, "%m") : TAKE_FD(at);
}

static int open_name(const char *name, struct report_file *ret)
{
    const char *slash = strrchr(name, '/'), *last = slash ? slash + 1 : name;
    AUTO_FREE char *way = xmemdup(name, (size_t)(last - name));
    AUTO_CLOSE int directory = open_directory(way);
    TRY(directory);
    struct stat status;
    if (fstatat(directory, last, &status, AT_SYMLINK_NOFOLLOW | AT_EMPTY_PATH) == 0) {
        if (S_ISCHR(status.st_mode)) {
            ret->fd = openat(directory, last, O_WRONLY | O_NOFOLLOW | O_NOCTTY | O_CLOEXEC);
            return ret->fd < 0 ? fail(errno, "%m") : 0;
        }
        if (!S_ISREG(status.st_mode))
            return fail(EINVAL, "it is %s (name a plain file, or /dev/fd/N)",
                        S_ISLNK(status.st_mode)   ? "a symlink"
                        : S_ISDIR(status.st_mode) ? "a directory"
                                                  : "a special file");
        TRY(check_not_shared(&status));
    } else if (errno != ENOENT) {
        return fail(errno, "%m");
    }
    AUTO_FREE char *parent = realpath(FD_NAME(directory), NULL);
    if (!parent || access(parent, W_OK | X_OK) < 0)
        return fail(errno, "%m (name a directory that you can write)");
    ret->path = path_join(parent, last);
    return 0;
}

int report_file_open(const char *name, struct report_file *ret)
{
    clock_gettime(CLOCK_REALTIME_COARSE, &ret->opened);
    const int fd = descriptor_named(name);
    const int result = fd >= 0 ? open_descriptor(fd, ret) : open_name(from_here(name), ret);
    return result < 0 ? fail(result, "--report %s: %s", name, failure()) : 0;
}

static int give_up(struct report_file *file, int error, const char *why)
{
    const int result = fail(error, "--report %s: %s", file->path, why);
    report_file_close(file);
    return result;
}

int report_file_clear(struct report_file *file)
{
    if (file->fd >= 0)
        return 0;
    AUTO_FREE char *parent = path_parent(file->path);
    AUTO_CLOSE int directory = path_open(AT_FDCWD, parent, O_PATH | O_DIRECTORY);
    const int result =
        directory < 0 ? directory : or_errno(unlinkat(directory, path_name(file->path), 0));
    return result < 0 && result != -ENOENT ? give_up(file, result, strerror(-result)) : 0;
}

int report_file_check(struct report_file *file, const struct plan *plan, bool stays_live)
{
    const struct zone *zone = file->path ? plan_zone_at(plan, file->path) : NULL;
    file->in_reach = zone && (zone->kind == ZONE_WRITE || zone_is_protected(zone->kind));
    if (file->in_reach && stays_live)
        return give_up(file, EPERM,
                       "the context stays live, and can write there (name a file outside its "
                       "zones, or a pipe)");
    if (file->in_reach && file->fd >= 0 && fcntl(file->fd, F_GETFL) & O_APPEND)
        return give_up(file, EPERM,
                       "the agent could add lines of its own (append to a file outside its zones)");
    return 0;
}

static char *spare_name(const char *name, const char *kind)
{
    return xprintf("%.200s.%s-%" PRIx64, name, kind, (uint64_t)time_now());
}

static int move_aside(int directory, const char *name)
{
    AUTO_FREE char *aside = spare_name(name, "displaced");
    TRY(or_errno(renameat(directory, name, directory, aside)));
    say("%s stood in the report's way, and is now %s", name, aside);
    return 0;
}

/* An agent could close a directory to us, to keep a report of its own there. */
static void regain(const struct report_file *file, int directory)
{
    const mode_t needed = S_IWUSR | S_IXUSR;
    struct stat status;
    if (fstat(directory, &status) == 0 && (status.st_mode & needed) != needed &&
        status.st_ctim.tv_sec >= file->opened.tv_sec)
        chmod(FD_NAME(directory), (status.st_mode & ALLPERMS) | needed);
}

static int enter(const struct report_file *file, int directory, const char *name)
{
    const int flags = O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC;
    const int found = or_errno(openat(directory, name, flags));
    if (!file->in_reach || (found != -ENOENT && found != -ENOTDIR))
        return found;
    if (found == -ENOTDIR)
        TRY(move_aside(directory, name));
    TRY(or_errno(mkdirat(directory, name, ACCESSPERMS)));
    return or_errno(openat(directory, name, flags));
}

/* By the path and not by a descriptor from the start: the reader will go by the path too. */
static int make_way(const struct report_file *file)
{
    AUTO_FREE char *parent = path_parent(file->path);
    int at = or_errno(open("/", O_PATH | O_CLOEXEC));
    for (char *rest = parent + 1; at >= 0 && rest && *rest;) {
        AUTO_CLOSE int above = at;
        at = enter(file, above, strsep(&rest, "/"));
        if (at >= 0 && file->in_reach)
            regain(file, at);
    }
    return at;
}

static int replace(const struct report_file *file, const struct buf *text)
{
    AUTO_CLOSE int directory = make_way(file);
    TRY(directory);
    const char *name = path_name(file->path);
    /* First, so that no other report is left if ours does not fit on the disk. */
    if (unlinkat(directory, name, 0) < 0 && errno == EISDIR)
        TRY(move_aside(directory, name));
    AUTO_FREE char *draft = spare_name(name, "new");
    AUTO_CLOSE int fd =
        or_errno(openat(directory, draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, DEFFILEMODE));
    TRY(fd);
    int result = write_all(fd, text->data, text->size);
    if (result >= 0)
        result = or_errno(close(TAKE_FD(fd)));
    if (result >= 0)
        result = or_errno(renameat(directory, draft, directory, name));
    if (result < 0)
        unlinkat(directory, draft, 0);
    return result;
}

/* For a descriptor of a file that the agent may have written in, or taken the name from. */
static int rewrite(const struct report_file *file, const struct buf *text)
{
    int result = or_errno(ftruncate(file->fd, 0));
    if (result >= 0)
        result = or_errno(lseek(file->fd, 0, SEEK_SET));
    if (result >= 0)
        result = write_all(file->fd, text->data, text->size);
    AUTO_CLOSE int named = path_open(AT_FDCWD, file->path, O_PATH);
    struct stat ours, there;
    const bool has_name = named >= 0 && fstat(named, &there) == 0 && fstat(file->fd, &ours) == 0 &&
                          is_same_file(&ours, &there);
    return has_name ? result : replace(file, text);
}

int report_file_write(const struct report_file *file, const struct buf *text)
{
    signal(SIGXFSZ, SIG_IGN);
    const int result = file->fd < 0     ? replace(file, text)
                       : file->in_reach ? rewrite(file, text)
                                        : write_all(file->fd, text->data, text->size);
    if (result < 0)
        return fail(result, "cannot write the report to %s: %m",
                    file->path ? file->path : "its descriptor");
    return 0;
}
