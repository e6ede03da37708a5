#include "base/file.h"

#include "base/error.h"

#include <fcntl.h>
#include <limits.h>
#include <linux/fs.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/sendfile.h>
#include <unistd.h>

int write_all(int fd, const void *bytes, size_t size)
{
    for (const char *next = bytes; size > 0;) {
        ssize_t written = TEMP_FAILURE_RETRY(write(fd, next, size));
        if (written < 0)
            return or_errno(written);
        next += written;
        size -= (size_t)written;
    }
    return 0;
}

int read_all(int fd, size_t limit, struct buf *out)
{
    for (size_t total = 0; total <= limit;) {
        size_t chunk = total < 4096 ? 4096 : 65536;
        ssize_t got = TEMP_FAILURE_RETRY(read(fd, buf_reserve(out, chunk), chunk));
        int error = or_errno(got);
        buf_cut(out, out->size + (got > 0 ? (size_t)got : 0));
        if (got <= 0)
            return error;
        total += (size_t)got;
    }
    return -EFBIG;
}

int read_file(int dirfd, const char *name, size_t limit, struct buf *out)
{
    AUTO_CLOSE int fd = or_errno(openat(dirfd, name, O_RDONLY | O_CLOEXEC | O_NOCTTY));
    return fd < 0 ? fd : read_all(fd, limit, out);
}

static int copy_range(int from, int to, off_t offset, off_t end)
{
    TRY(or_errno(lseek(to, offset, SEEK_SET) < 0 ? -1 : 0));
    while (offset < end) {
        size_t chunk = end - offset > (1 << 30) ? (1 << 30) : (size_t)(end - offset);
        int copied = or_errno(TEMP_FAILURE_RETRY(sendfile(to, from, &offset, chunk)));
        if (copied <= 0)
            return copied;
    }
    return 0;
}

int copy_content(int from, int to)
{
    if (ioctl(to, FICLONE, from) == 0)
        return 0;
    off_t size = lseek(from, 0, SEEK_END);
    if (size < 0)
        return or_errno(-1);
    off_t done = 0;
    while (done < size) {
        off_t data = lseek(from, done, SEEK_DATA);
        if (data < 0 && errno == ENXIO)
            return or_errno(ftruncate(to, size));
        off_t hole = data < 0 ? -1 : lseek(from, data, SEEK_HOLE);
        if (hole <= done)
            return copy_range(from, to, done, size);
        TRY(copy_range(from, to, data, hole));
        done = hole;
    }
    return 0;
}

static off_t next_data(int fd, off_t offset, off_t size)
{
    const off_t data = lseek(fd, offset, SEEK_DATA);
    return data >= 0 ? data : errno == ENXIO ? size : offset;
}

bool contents_match(int one, int other)
{
    char ours[32 << 10], theirs[sizeof ours];
    const off_t size = lseek(one, 0, SEEK_END);
    if (size < 0 || lseek(other, 0, SEEK_END) != size)
        return false;
    for (off_t offset = 0;;) {
        const off_t in_one = next_data(one, offset, size);
        const off_t in_other = next_data(other, offset, size);
        offset = in_one < in_other ? in_one : in_other;
        if (offset >= size)
            return true;
        const ssize_t got = pread(one, ours, sizeof ours, offset);
        if (got <= 0 || pread(other, theirs, sizeof theirs, offset) != got ||
            memcmp(ours, theirs, (size_t)got) != 0)
            return false;
        offset += got;
    }
}

struct fd_name fd_name(int fd)
{
    struct fd_name name;
    snprintf(name.text, sizeof name.text, "/proc/self/fd/%d", fd);
    return name;
}

int reopen(int fd, int flags)
{
    return or_errno(open(FD_NAME(fd), flags | O_CLOEXEC));
}

char *read_link(int dirfd, const char *name)
{
    char target[PATH_MAX]; /* the kernel's own limit for a symlink */
    ssize_t size = readlinkat(dirfd, name, target, sizeof target);
    if (size == sizeof target)
        errno = ENAMETOOLONG;
    return size < 0 || size == sizeof target ? NULL : xmemdup(target, (size_t)size);
}
