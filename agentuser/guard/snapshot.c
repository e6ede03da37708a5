#include "guard/snapshot.h"

#include "base/error.h"
#include "base/file.h"
#include "base/map.h"
#include "base/node.h"
#include "base/path.h"
#include "base/reach.h"
#include "base/text.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

enum { EXECUTE = S_IXUSR | S_IXGRP | S_IXOTH };

const struct snapshot no_snapshot;

void snapshot_free(struct snapshot *it)
{
    buf_free(&it->bytes);
    *it = no_snapshot;
}

void snapshot_set(struct snapshot *it, const struct snapshot *to)
{
    struct snapshot copy = {to->mode, to->mtime, {0}};
    buf_add(&copy.bytes, to->bytes.size ? to->bytes.data : "", to->bytes.size);
    snapshot_free(it);
    *it = copy;
}

bool snapshot_same(const struct snapshot *a, const struct snapshot *b)
{
    return !((a->mode ^ b->mode) & (S_IFMT | S_IXUSR)) && a->bytes.size == b->bytes.size &&
           (!a->bytes.size || memcmp(a->bytes.data, b->bytes.data, a->bytes.size) == 0);
}

bool snapshot_is_empty(const struct snapshot *it)
{
    return S_ISREG(it->mode) && !it->bytes.size;
}

unsigned snapshot_mode_over(const struct snapshot *it, const struct snapshot *old)
{
    if (!S_ISREG(it->mode))
        return it->mode;
    if (!S_ISREG(old->mode))
        return it->mode & (S_IFMT | (ACCESSPERMS & ~S_IWOTH));
    if (!((it->mode ^ old->mode) & S_IXUSR))
        return old->mode;
    return (old->mode & ~EXECUTE) | (it->mode & S_IXUSR ? S_IXUSR | (old->mode >> 2 & EXECUTE) : 0);
}

int snapshot_read(int dirfd, const char *path, struct snapshot *ret)
{
    struct node node;
    snapshot_free(ret);
    AUTO_CLOSE int file = reach(dirfd, path, O_PATH);
    if (file == -ENOENT || file == -ENOTDIR || file == -ELOOP)
        return 0;
    TRY(file);
    TRY(node_stat(file, "", &node));
    if (!S_ISREG(node.mode) && !S_ISLNK(node.mode))
        return 0;
    *ret = (struct snapshot){node.mode, node.mtime, {0}};
    buf_text(&ret->bytes, "");
    if (S_ISLNK(node.mode)) {
        AUTO_FREE char *target = read_link(file, "");
        if (!target)
            return or_errno(-1);
        buf_text(&ret->bytes, target);
        return 0;
    }
    AUTO_CLOSE int fd = reach_reopen(file, O_RDONLY | O_NONBLOCK);
    return fd < 0 ? fd : read_all(fd, SNAPSHOT_LIMIT, &ret->bytes);
}

static int set_time(int dirfd, const char *name, int flags, const struct snapshot *it)
{
    const struct timespec times[] = {{.tv_nsec = UTIME_OMIT},
                                     {it->mtime / NANOSECONDS, llabs(it->mtime % NANOSECONDS)}};
    return or_errno(utimensat(dirfd, name, times, flags));
}

/* Blank lines stand for the old end until it is cut off, so that no reader meets a mix. */
static int fill(int fd, int64_t old_size, const struct snapshot *it)
{
    AUTO_BUF struct buf padded = {0};
    buf_add(&padded, it->bytes.size ? it->bytes.data : "", it->bytes.size);
    while ((int64_t)padded.size < old_size && padded.size < SNAPSHOT_LIMIT)
        buf_text(&padded, "\n");
    TRY(write_all(fd, padded.data, padded.size));
    TRY(or_errno(ftruncate(fd, (off_t)it->bytes.size)));
    TRY(or_errno(chmod(FD_NAME(fd), it->mode & ACCESSPERMS)));
    return set_time(AT_FDCWD, FD_NAME(fd), 0, it);
}

int snapshot_draft(int dirfd, const struct snapshot *it, char **ret_name)
{
    const int64_t now = time_steady();
    AUTO_FREE char *name = xprintf(".agentuser-%016jx", (uintmax_t)hash_bytes(0, &now, sizeof now));
    int result;
    if (S_ISLNK(it->mode)) {
        TRY(or_errno(symlinkat(it->bytes.data, dirfd, name)));
        result = set_time(dirfd, name, AT_SYMLINK_NOFOLLOW, it);
    } else {
        AUTO_CLOSE int fd =
            or_errno(openat(dirfd, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
        TRY(fd);
        result = fill(fd, 0, it);
    }
    if (result < 0)
        unlinkat(dirfd, name, 0);
    else
        *ret_name = TAKE_PTR(name);
    return result;
}

int snapshot_pour(int dirfd, const char *path, const struct snapshot *it)
{
    struct node node;
    AUTO_CLOSE int file = reach(dirfd, path, O_PATH);
    TRY(file);
    TRY(node_stat(file, "", &node));
    if (!S_ISREG(node.mode) || !S_ISREG(it->mode) || node.links != 1)
        return -EINVAL;
    AUTO_CLOSE int fd = reopen(file, O_WRONLY | O_NONBLOCK);
    return fd < 0 ? fd : fill(fd, node.size, it);
}

static int open_parent(int dirfd, const char *path, bool make)
{
    AUTO_FREE char *way = xmemdup(path, (size_t)(path_name(path) - path));
    AUTO_CLOSE int at = path_open(dirfd, *path == '/' ? "/" : "", O_PATH);
    for (char *rest = way; at >= 0 && rest;) {
        const char *part = strsep(&rest, "/");
        if (!*part)
            continue;
        if (make)
            mkdirat(at, part, 0755);
        const int inner = path_open(at, part, O_PATH | O_DIRECTORY);
        close(at);
        at = inner;
    }
    return TAKE_FD(at);
}

int snapshot_install(int dirfd, const char *path, const struct snapshot *it)
{
    AUTO_FREE char *draft = NULL;
    AUTO_CLOSE int at = open_parent(dirfd, path, it->mode);
    if (!it->mode) {
        const int result = at < 0 ? at : or_errno(unlinkat(at, path_name(path), 0));
        return result == -ENOENT ? 0 : result;
    }
    TRY(at);
    TRY(snapshot_draft(at, it, &draft));
    const int result = or_errno(renameat(at, draft, at, path_name(path)));
    if (result < 0)
        unlinkat(at, draft, 0);
    return result;
}
