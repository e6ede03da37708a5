#include "history/dir_entry.h"

#include "base/error.h"
#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "history/version.h"

#include <dirent.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/xattr.h>
#include <unistd.h>

void cursor_free(struct cursor *cursor)
{
    if (cursor->directory.data)
        close_at(&cursor->fd);
    buf_free(&cursor->directory);
    buf_free(&cursor->extra);
}

int cursor_seek(struct cursor *cursor, const char *path, struct dir_entry *ret)
{
    struct buf *directory = &cursor->directory;
    const char *name = path_name(path);
    size_t length = (size_t)(name - path);
    length -= length > 1;
    if (!directory->data || directory->size != length ||
        memcmp(directory->data, path, length) != 0) {
        if (directory->data)
            close_at(&cursor->fd);
        buf_cut(directory, 0);
        buf_add(directory, path, length);
        cursor->fd = path_open(AT_FDCWD, directory->data, O_PATH | O_DIRECTORY);
    }
    *ret = (struct dir_entry){cursor->fd, *name ? name : "."};
    if (cursor->fd == -ENOTDIR || cursor->fd == -ELOOP)
        return -ENOENT;
    return cursor->fd < 0 ? cursor->fd : 0;
}

static int open_handle(struct dir_entry place)
{
    return or_errno(openat(place.dirfd, place.name, O_PATH | O_NOFOLLOW | O_CLOEXEC));
}

int open_unnoticed(struct dir_entry place, int flags)
{
    flags |= O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC;
    const int fd = or_errno(openat(place.dirfd, place.name, flags | O_NOATIME));
    return fd == -EPERM ? or_errno(openat(place.dirfd, place.name, flags)) : fd;
}

/* Xattrs are quicker to read through a real descriptor, but opening a FIFO has effects. */
static int open_to_inspect(struct dir_entry place, const struct node *node)
{
    int fd = S_ISREG(node->mode) || S_ISDIR(node->mode) ? open_unnoticed(place, O_RDONLY) : -1;
    return fd >= 0 ? fd : open_handle(place);
}

int cursor_look(struct cursor *cursor, const char *path, bool xattrs, const struct node *known,
                struct node *ret)
{
    struct dir_entry place;
    *ret = (struct node){0};
    int result = cursor_seek(cursor, path, &place);
    if (result < 0)
        return result == -ENOENT ? 0 : result;
    TRY(node_stat(place.dirfd, place.name, ret));
    if (!ret->mode)
        return 0;
    bool is_known = known && same_inode(known, ret);
    if (is_known)
        ret->device = known->device; /* as the journal has it, from before any restart */
    if (xattrs || S_ISLNK(ret->mode)) {
        AUTO_CLOSE int fd = open_to_inspect(place, ret);
        result = fd < 0 ? fd : node_read_extra(fd, ret, &cursor->extra);
        if (result != -EACCES)
            return result;
    }
    ret->extra = is_known ? known->extra : NULL;
    ret->extra_size = is_known ? known->extra_size : 0;
    return 0;
}

static int set_mode(int fd, unsigned mode)
{
    return or_errno(chmod(FD_NAME(fd), mode & ALLPERMS));
}

int dir_entry_set_mode(struct dir_entry place, unsigned mode)
{
    AUTO_CLOSE int fd = open_handle(place);
    return fd < 0 ? fd : set_mode(fd, mode);
}

int dir_entry_open(struct dir_entry place, int flags)
{
    int fd = open_unnoticed(place, flags);
    if (fd != -EACCES)
        return fd;
    struct node node;
    AUTO_CLOSE int handle = open_handle(place);
    if (handle < 0 || node_stat(handle, "", &node) < 0 || !S_ISREG(node.mode) ||
        set_mode(handle, node.mode | S_IRUSR | S_IWUSR) < 0)
        return -EACCES;
    AUTO_CLOSE int opened = reopen(handle, flags | O_NOATIME);
    TRY(set_mode(handle, node.mode));
    return TAKE_FD(opened);
}

static bool is_file(const struct node *found, const struct node *wanted)
{
    return S_ISREG(found->mode) && same_inode(found, wanted) && same_stamp(found, wanted);
}

int dir_entry_peek(struct dir_entry place, const struct node *node)
{
    struct node found;
    TRY(node_stat(place.dirfd, place.name, &found));
    return is_file(&found, node) ? open_unnoticed(place, O_RDONLY) : -ESTALE;
}

int probe_writers(int fd)
{
    /* An open during the lease sends a signal: by default SIGIO, which would end us. */
    TRY(or_errno(fcntl(fd, F_SETSIG, SIGURG)));
    TRY(or_errno(fcntl(fd, F_SETLEASE, F_RDLCK)));
    return or_errno(fcntl(fd, F_SETLEASE, F_UNLCK));
}

int dir_entry_move(struct dir_entry from, struct dir_entry to)
{
    int result = or_errno(renameat2(from.dirfd, from.name, to.dirfd, to.name, RENAME_NOREPLACE));
    if (result != -EINVAL) /* NFS knows no flags */
        return result;
    TRY(or_errno(linkat(from.dirfd, from.name, to.dirfd, to.name, 0)));
    return or_errno(unlinkat(from.dirfd, from.name, 0));
}

int dir_entry_count(struct dir_entry place)
{
    int fd = open_unnoticed(place, O_RDONLY | O_DIRECTORY);
    TRY(fd);
    DIR *directory = fdopendir(fd);
    if (!directory) {
        close_at(&fd);
        return or_errno(-1);
    }
    int count = 0;
    for (const struct dirent *entry; (entry = readdir(directory));)
        count += strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0;
    closedir(directory);
    return count;
}

static struct timespec to_timespec(int64_t time)
{
    int64_t rest = (time % NANOSECONDS + NANOSECONDS) % NANOSECONDS;
    return (struct timespec){.tv_sec = (time - rest) / NANOSECONDS, .tv_nsec = rest};
}

int dir_entry_set_times(struct dir_entry place, const struct node *want)
{
    const struct timespec times[] = {to_timespec(want->atime), to_timespec(want->mtime)};
    return or_errno(utimensat(place.dirfd, place.name, times, AT_SYMLINK_NOFOLLOW));
}

static int add_xattrs(int fd, const struct node *want, bool acls)
{
    struct xattr xattr;
    for (size_t offset = 0; node_next_xattr(want, &offset, &xattr);)
        if ((strncmp(xattr.name, "user.", 5) != 0) == acls)
            TRY(or_errno(setxattr(FD_NAME(fd), xattr.name, xattr.value, xattr.size, 0)));
    return 0;
}

/* The others need the owner's right to read and write, which an ACL may take away. */
static int set_xattrs(int fd, const struct node *want, struct node *now, struct buf *storage)
{
    struct xattr xattr, wanted;
    TRY(set_mode(fd, now->mode | S_IRUSR | S_IWUSR));
    TRY(node_read_extra(fd, now, storage));
    for (size_t offset = 0; node_next_xattr(now, &offset, &xattr);)
        if (!find_xattr(want, xattr.name, &wanted))
            TRY(or_errno(removexattr(FD_NAME(fd), xattr.name)));
    TRY(add_xattrs(fd, want, false));
    return add_xattrs(fd, want, true);
}

static bool same_extra(const struct node *a, const struct node *b)
{
    return a->extra_size == b->extra_size &&
           (!a->extra_size || memcmp(a->extra, b->extra, a->extra_size) == 0);
}

/* Returns the mode that is safe to give it: no set-id bit for an owner that it never had. */
static unsigned set_owner(int fd, const struct node *want, const struct node *now)
{
    unsigned mode = want->mode;
    if (now->uid != want->uid && fchownat(fd, "", want->uid, (gid_t)-1, AT_EMPTY_PATH) < 0)
        mode &= ~(unsigned)S_ISUID;
    if (now->gid != want->gid && fchownat(fd, "", (uid_t)-1, want->gid, AT_EMPTY_PATH) < 0)
        mode &= ~(unsigned)S_ISGID;
    return mode;
}

static int set_access(int fd, const struct node *want, struct node *now, bool xattrs_differ,
                      struct buf *storage)
{
    unsigned mode = set_owner(fd, want, now);
    if (S_ISLNK(now->mode))
        return 0;
    int result = xattrs_differ ? set_xattrs(fd, want, now, storage) : 0;
    int mode_result = set_mode(fd, mode);
    return result < 0 ? result : mode_result;
}

int dir_entry_dress(struct dir_entry place, const struct node *want, struct node *ret,
                    struct buf *storage)
{
    TRY(node_stat(place.dirfd, place.name, ret));
    if ((ret->mode & S_IFMT) != (want->mode & S_IFMT))
        return -ESTALE;
    AUTO_CLOSE int fd = open_to_inspect(place, ret);
    TRY(fd);
    bool xattrs_differ = node_read_extra(fd, ret, storage) < 0 || !same_extra(ret, want);
    bool access_differs =
        xattrs_differ || ret->mode != want->mode || ret->uid != want->uid || ret->gid != want->gid;
    bool time_differs = !S_ISDIR(want->mode) && ret->mtime != want->mtime;
    if (!access_differs && !time_differs)
        return 0;
    int result = access_differs ? set_access(fd, want, ret, xattrs_differ, storage) : 0;
    int time_result = time_differs ? dir_entry_set_times(place, want) : 0;
    if (time_result == -EPERM && ret->uid != geteuid())
        time_result = 0; /* Only its owner could give it an old time. */
    TRY(node_stat(fd, "", ret));
    if (node_read_extra(fd, ret, storage) < 0) { /* its mode now forbids reading them */
        ret->extra = want->extra;
        ret->extra_size = want->extra_size;
    }
    return result < 0 ? result : time_result;
}
