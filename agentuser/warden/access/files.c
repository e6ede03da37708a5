#include "warden/access/files.h"

#include "base/error.h"
#include "base/file.h"
#include "base/path.h"
#include "warden/access/ids.h"
#include "warden/access/monitor.h"
#include "xattr-tools/tag.h"

#include <endian.h>
#include <fcntl.h>
#include <linux/posix_acl_xattr.h>
#include <string.h>
#include <sys/xattr.h>

static const struct identity *owners;

static bool is_owner(uid_t uid)
{
    return uid == owners->owner.uid || uid == owners->account.uid;
}

static uid_t owner_of(int fd)
{
    struct stat status;
    return fstat(fd, &status) == 0 ? status.st_uid : (uid_t)-1;
}

static int step(int dirfd, const char *name)
{
    const uid_t owner = owner_of(dirfd);
    if (!is_owner(owner))
        return -EACCES;
    ACTING_AS(owner);
    const int fd = path_open(dirfd, name, O_PATH);
    return fd == -EACCES ? ASK_TO_OPEN("step", .name = name, WITH_FD(dirfd)) : fd;
}

static int open_to_read(int fd)
{
    const uid_t owner = owner_of(fd);
    if (!is_owner(owner))
        return -EACCES;
    ACTING_AS(owner);
    const int opened = reopen(fd, O_RDONLY | O_NONBLOCK);
    return opened == -EACCES ? ASK_TO_OPEN("reopen", WITH_FD(fd)) : opened;
}

void files_set_owners(const struct identity *who)
{
    owners = who;
    reach_set_help((struct reach_help){step, open_to_read});
}

int reach_stat(int dirfd, const char *name, struct node *ret)
{
    int result = node_stat(dirfd, name, ret);
    if (result != -EACCES)
        return result;
    AUTO_CLOSE int fd = reach_step(dirfd, name);
    return fd >= 0 ? node_stat(fd, "", ret) : fd == -ENOENT ? 0 : fd;
}

int reach_extra(int fd, struct node *node, struct buf *storage)
{
    int result = node_read_extra(fd, node, storage);
    if (result != -EACCES)
        return result;
    const uid_t owner = owner_of(fd);
    if (!is_owner(owner))
        return 0;
    ACTING_AS(owner);
    result = node_read_extra(fd, node, storage);
    if (result != -EACCES)
        return result;
    result = ASK("xattrs", WITH_FD(fd), .answer = storage);
    node->extra = storage->data;
    node->extra_size = storage->size;
    return result;
}

int reach_to_examine(int dirfd, const char *name, const struct node *node)
{
    const int flags = O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC;
    if (S_ISREG(node->mode) || S_ISDIR(node->mode)) {
        int fd = or_errno(openat(dirfd, name, flags | O_NOFOLLOW));
        if (fd >= 0 || fd == -ENOENT)
            return fd;
    }
    AUTO_CLOSE int held = reach_step(dirfd, name);
    struct stat status;
    bool regular = held >= 0 && fstat(held, &status) == 0 && S_ISREG(status.st_mode);
    int fd = regular ? reach_reopen(held, flags) : -1;
    return fd >= 0 ? fd : TAKE_FD(held);
}

static int set_label(int fd, const char *name, const char *value)
{
    if (!*value)
        return or_errno(removexattr(FD_NAME(fd), name));
    const int result = or_errno(fsetxattr(fd, name, value, strlen(value), 0));
    return result == -EBADF ? or_errno(setxattr(FD_NAME(fd), name, value, strlen(value), 0))
                            : result;
}

static int set_label_as_account(int fd, const char *name, const char *value)
{
    ACTING_AS(owners->account.uid);
    return set_label(fd, name, value);
}

int file_label(int fd, const struct node *node, const char *name, const char *value)
{
    if (!S_ISREG(node->mode) && !S_ISDIR(node->mode))
        return -EPERM;
    const int result = node->uid == owners->account.uid ? set_label_as_account(fd, name, value)
                                                        : set_label(fd, name, value);
    /* A loan may have changed the owner since. */
    if (result != -EACCES && result != -EPERM)
        return result;
    return ASK("label", .name = name, .text = value, WITH_FD(fd));
}

/* The kernel refuses a read lease while anyone has the file open or mapped for writing. */
bool file_has_writers(int fd)
{
    int result = or_errno(fcntl(fd, F_SETLEASE, F_RDLCK));
    if (result == 0)
        fcntl(fd, F_SETLEASE, F_UNLCK);
    if (result != -EACCES)
        return result < 0;
    if (owner_of(fd) != owners->account.uid)
        return ASK("lease", WITH_FD(fd)) < 0;
    AS_ACCOUNT;
    result = or_errno(fcntl(fd, F_SETLEASE, F_RDLCK));
    fcntl(fd, F_SETLEASE, F_UNLCK);
    return result < 0;
}

/* What root's sweep will leave of a directory's xattrs. */
static void omit_own_default(struct node *node, struct buf *storage)
{
    AUTO_BUF struct buf old = TAKE(*storage, (struct buf){0});
    struct xattr xattr;
    for (size_t offset = 0; node_next_xattr(node, &offset, &xattr);) {
        struct posix_acl_xattr_entry entry;
        size_t at = sizeof(struct posix_acl_xattr_header);
        AUTO_BUF struct buf acl = {0};
        if (strcmp(xattr.name, DEFAULT_ACL_XATTR) == 0 && xattr.size >= at) {
            buf_add(&acl, xattr.value, at);
            for (; at + sizeof entry <= xattr.size; at += sizeof entry) {
                memcpy(&entry, xattr.value + at, sizeof entry);
                if (le32toh(entry.e_id) != owners->account.uid)
                    buf_add(&acl, &entry, sizeof entry);
            }
            xattr = (struct xattr){xattr.name, acl.data, acl.size};
        }
        node_add_xattr(storage, &xattr);
    }
    node->extra = storage->data;
    node->extra_size = storage->size;
}

int node_make_plain(int fd, struct node *node, struct buf *storage)
{
    if (node->uid == owners->account.uid) {
        node->uid = owners->owner.uid;
        node->mode &= S_ISREG(node->mode) ? ~(unsigned)(S_ISUID | S_ISGID) : ~0U;
    }
    node->gid = identity_real_group(owners, node->gid);
    if (S_ISDIR(node->mode) && node->extra_size)
        omit_own_default(node, storage);
    struct xattr xattr;
    size_t offset = 0;
    /* The access ACL sorts first. */
    if (S_ISLNK(node->mode) || !node_next_xattr(node, &offset, &xattr) ||
        strcmp(xattr.name, ACL_XATTR) != 0)
        return 0;
    AUTO_BUF struct buf acl = {0};
    const int mode = ASK("plain", WITH_FD(fd), .answer = &acl);
    if (mode <= 0)
        return mode;
    AUTO_BUF struct buf old = TAKE(*storage, (struct buf){0});
    if (acl.size)
        node_add_xattr(storage, &(struct xattr){ACL_XATTR, acl.data, acl.size});
    buf_add(storage, old.data + offset, old.size - offset);
    const unsigned granted = S_ISVTX | ACCESSPERMS;
    node->mode = (node->mode & ~granted) | ((unsigned)mode & granted);
    node->extra = storage->data;
    node->extra_size = storage->size;
    return 0;
}

bool node_has_own_tag(const struct node *node)
{
    struct xattr xattr;
    for (size_t at = 0; !S_ISLNK(node->mode) && node_next_xattr(node, &at, &xattr);)
        if (strcmp(xattr.name, TAG_XATTR) == 0 && xattr.size == UUID_SIZE - 1)
            return memcmp(xattr.value, owners->account.context, xattr.size) == 0;
    return false;
}
