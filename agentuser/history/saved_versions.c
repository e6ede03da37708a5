#include "history/saved_versions.h"

#include "base/error.h"
#include "base/file.h"
#include "base/path.h"
#include "history/shared.h"

#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

int saved_versions_open(const char *store, const struct version_index *index, bool make,
                        struct saved_versions *ret)
{
    AUTO_FREE char *path = path_join(store, SAVED_NAME);
    *ret = (struct saved_versions){index, store, -1, false};
    if (make && mkdir(path, 0700) < 0 && errno != EEXIST)
        return or_errno(-1);
    ret->fd = or_errno(open(path, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
    return ret->fd < 0 && ret->fd != -ENOENT ? ret->fd : 0;
}

static struct blob name_blob(int64_t number, const char *suffix)
{
    struct blob blob = {.number = number};
    snprintf(blob.name, sizeof blob.name, "%" PRId64 "%s", number, suffix);
    return blob;
}

static bool read_blob(const struct saved_versions *versions, const struct saved *saved,
                      const char *suffix, struct blob *ret)
{
    *ret = name_blob(saved->blob, suffix);
    if (node_stat(versions->fd, ret->name, &ret->node) < 0 ||
        (ret->node.mode & S_IFMT) != (saved->version->node.mode & S_IFMT))
        return false;
    ret->original = version_index_inode(versions->index, &ret->node) == saved->version->inode;
    return true;
}

static bool is_sound(const struct saved_versions *versions, struct saved *saved,
                     const struct blob *blob)
{
    const struct node *node = &saved->version->node;
    const struct digest sum = sums_of_blob(&versions->index->sums, saved->blob);
    /* The file itself may have been written through another name or an open descriptor. */
    if (!digest_is_known(sum))
        return blob->original ? same_stamp(&blob->node, node) : blob->node.size == node->size;
    if (blob->node.size != node->size)
        saved->verdict = BLOB_DAMAGED;
    if (versions->verify && saved->verdict == BLOB_UNREAD) {
        AUTO_CLOSE int fd = dir_entry_open(BLOB_ENTRY(versions, blob), O_RDONLY);
        struct digest now;
        const bool matches =
            fd >= 0 && digest_file(fd, node->size, &now) == 0 && digest_equals(now, sum);
        saved->verdict = matches ? BLOB_SOUND : BLOB_DAMAGED;
    }
    return saved->verdict != BLOB_DAMAGED;
}

static bool find(const struct saved_versions *versions, const struct version *version,
                 bool copy_only, struct blob *ret)
{
    struct saved *saved = version->inode ? version->inode->saved : NULL;
    for (; saved; saved = saved->next)
        if (same_content(saved->version, version) && read_blob(versions, saved, "", ret) &&
            !(ret->original && copy_only) && is_sound(versions, saved, ret))
            return true;
    return false;
}

bool saved_versions_is_damaged(const struct version *version)
{
    const struct saved *saved = version->inode ? version->inode->saved : NULL;
    while (saved && !(saved->verdict == BLOB_DAMAGED && same_content(saved->version, version)))
        saved = saved->next;
    return saved != NULL;
}

bool saved_versions_release(const struct saved_versions *versions, const struct blob *blob)
{
    return blob->original && (blob->node.links == 1 ||
                              shared_leave(versions->store, BLOB_ENTRY(versions, blob),
                                           sums_of_blob(&versions->index->sums, blob->number)));
}

bool saved_versions_find(const struct saved_versions *versions, const struct version *version,
                         struct blob *ret)
{
    return find(versions, version, false, ret);
}

int saved_versions_open_kept(const struct saved_versions *versions, const struct version *version)
{
    AUTO_BUF struct buf bytes = {0};
    if (version->bytes)
        buf_add(&bytes, version->bytes, (size_t)version->node.size);
    else
        TRY(sums_read_kept(&versions->index->sums, versions->store, version->content->digest,
                           version->node.size, &bytes));
    AUTO_CLOSE int fd = or_errno(memfd_create("kept", MFD_CLOEXEC));
    TRY(fd);
    TRY(write_all(fd, bytes.data, bytes.size));
    TRY(or_errno((int)lseek(fd, 0, SEEK_SET)));
    return TAKE_FD(fd);
}

bool saved_versions_find_link(const struct saved_versions *versions, const struct inode *inode,
                              struct blob *ret)
{
    for (const struct saved *saved = inode->saved; saved; saved = saved->next)
        if (saved->version->node.links > 1 && read_blob(versions, saved, LINK_SUFFIX, ret) &&
            ret->original)
            return true;
    return false;
}

/* 1 or 0, or -1 if that cannot be told. */
static int compare(const struct saved_versions *versions, const struct version *version,
                   struct dir_entry place)
{
    struct blob blob;
    if (!find(versions, version, true, &blob))
        return -1;
    AUTO_CLOSE int saved = dir_entry_open(BLOB_ENTRY(versions, &blob), O_RDONLY);
    AUTO_CLOSE int live = dir_entry_open(place, O_RDONLY);
    return saved < 0 || live < 0 ? -1 : contents_match(saved, live);
}

bool saved_versions_differs(const struct saved_versions *versions, const struct version *version,
                            struct dir_entry place)
{
    return compare(versions, version, place) == 0;
}

bool saved_versions_matches(const struct saved_versions *versions, const struct version *version,
                            struct dir_entry place)
{
    return compare(versions, version, place) == 1;
}

int copy_fd_to_new(int source, struct dir_entry to)
{
    AUTO_CLOSE int copy =
        or_errno(openat(to.dirfd, to.name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
    TRY(copy);
    int result = copy_content(source, copy);
    if (result < 0)
        unlinkat(to.dirfd, to.name, 0);
    return result;
}

int copy_to_new(struct dir_entry from, struct dir_entry to)
{
    AUTO_CLOSE int source = dir_entry_open(from, O_RDONLY);
    return source < 0 ? source : copy_fd_to_new(source, to);
}

int saved_versions_copy(const struct saved_versions *versions, const struct version *version,
                        struct dir_entry place, int64_t number)
{
    struct blob blob;
    if (find(versions, version, true, &blob))
        return 0;
    blob = name_blob(number, "");
    return copy_to_new(place, BLOB_ENTRY(versions, &blob));
}

bool saved_versions_is_far(const struct saved_versions *versions, struct dir_entry place)
{
    struct statx ours, theirs;
    return statx(versions->fd, "", AT_EMPTY_PATH, STATX_MNT_ID, &ours) < 0 ||
           statx(place.dirfd, "", AT_EMPTY_PATH, STATX_MNT_ID, &theirs) < 0 ||
           ours.stx_mnt_id != theirs.stx_mnt_id || ours.stx_dev_minor != theirs.stx_dev_minor;
}

int saved_versions_take(const struct saved_versions *versions, const struct version *version,
                        struct dir_entry place, int64_t number)
{
    /* With other names it can still be written, so it cannot stand for its own bytes. */
    const bool shared = version->node.links > 1, regular = S_ISREG(version->node.mode);
    if (shared && regular)
        TRY(saved_versions_copy(versions, version, place, number));
    struct blob blob = name_blob(number, shared ? LINK_SUFFIX : "");
    int result = dir_entry_move(place, BLOB_ENTRY(versions, &blob));
    /* Between Btrfs subvolumes, the kernel first objects to a copy that is there already. */
    if (result == -EEXIST && saved_versions_is_far(versions, place))
        result = -EXDEV;
    if (result == 0 || (regular && result != -EXDEV))
        return result;
    if (regular)
        TRY(saved_versions_copy(versions, version, place, number));
    return or_errno(unlinkat(place.dirfd, place.name, 0));
}

void saved_versions_drop_links(const struct saved_versions *versions, const struct inode *inode)
{
    for (const struct saved *saved = inode->saved; saved; saved = saved->next)
        if (saved->version->node.links > 1)
            unlinkat(versions->fd, name_blob(saved->blob, LINK_SUFFIX).name, 0);
}

void saved_versions_drop(const struct saved_versions *versions, const struct inode *inode)
{
    saved_versions_drop_links(versions, inode);
    for (const struct saved *saved = inode->saved; saved; saved = saved->next)
        unlinkat(versions->fd, name_blob(saved->blob, "").name, 0);
}
