/* What a name holds at one moment, content aside: the journal's unit. */
#pragma once

#include "base/buf.h"

#include <sys/stat.h>

struct node {
    unsigned mode; /* type and permissions; 0 if the name does not exist */
    unsigned uid, gid, links;
    /* Together these say which inode it is. A device's number can change at a restart, so leave
     * it out when comparing with a live file. `birth` is 0 where the file system has none. */
    int64_t device, inode, birth;
    /* On Btrfs a snapshot repeats both `inode` and `birth`. There this is a negative number for the
     * subvolume, which outlasts a restart. It is 0 elsewhere, and where it is not known. */
    int64_t volume;
    int64_t size, mtime, atime; /* times are nanoseconds since 1970 */
    int64_t changed, allocated; /* the ctime, and the bytes in its blocks; neither is journaled */
    /* A symlink's target. Else the user.* xattrs and POSIX ACLs, sorted by name, each as its name,
     * a NUL, its size in four bytes (least first) and its value. */
    const char *extra;
    size_t extra_size;
};

/* Fills all but `extra`, following no symlink. An empty name means `dirfd`. A missing name is no
 * error. -errno, with no message. */
int node_stat(int dirfd, const char *name, struct node *ret);
bool node_is_deleted(int fd);
/* Whether it is the top directory of a Btrfs subvolume. */
bool node_is_subvolume(const struct node *node);
/* Whether it is that of a read-only snapshot, in which not even root can change anything. */
bool node_is_frozen(int dirfd, const char *name);
/* Fills `extra`, whose bytes live in `storage`, from any descriptor of the file (O_PATH too). */
int node_read_extra(int fd, struct node *node, struct buf *storage);

/* Whether its mtime is one that no write since `time` could have given it. */
bool node_was_dated(const struct node *node, int64_t time);

/* Identifies an inode across restarts. */
uint64_t inode_key(const struct node *node);

struct xattr {
    const char *name, *value;
    size_t size;
};
/* Goes through the xattrs of a node that is no symlink. Start with `offset` at 0. */
bool node_next_xattr(const struct node *node, size_t *offset, struct xattr *ret);
/* Appends one in the form of `extra`. */
void node_add_xattr(struct buf *extra, const struct xattr *xattr);

#define ACL_XATTR "system.posix_acl_access"
#define DEFAULT_ACL_XATTR "system.posix_acl_default"
