#include "history/shelf.h"

#include "base/error.h"
#include "base/file.h"
#include "base/path.h"
#include "history/shared.h"

#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

int shelf_open(const char *store, const struct census *census, bool make, struct shelf *ret)
{
    AUTO_FREE char *path = path_join(store, SAVED_NAME);
    *ret = (struct shelf){census, store, -1, false};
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

static bool read_blob(const struct shelf *shelf, const struct saved *saved, const char *suffix,
                      struct blob *ret)
{
    *ret = name_blob(saved->blob, suffix);
    if (node_stat(shelf->fd, ret->name, &ret->node) < 0 ||
        (ret->node.mode & S_IFMT) != (saved->version->node.mode & S_IFMT))
        return false;
    ret->original = census_inode(shelf->census, &ret->node) == saved->version->inode;
    return true;
}

static bool is_sound(const struct shelf *shelf, struct saved *saved, const struct blob *blob)
{
    const struct node *node = &saved->version->node;
    const struct digest sum = sums_of_blob(&shelf->census->sums, saved->blob);
    /* The file itself may have been written through another name or an open descriptor. */
    if (!digest_is_known(sum))
        return blob->original ? same_stamp(&blob->node, node) : blob->node.size == node->size;
    if (blob->node.size != node->size)
        saved->verdict = BLOB_DAMAGED;
    if (shelf->verify && saved->verdict == BLOB_UNREAD) {
        AUTO_CLOSE int fd = place_open(BLOB_PLACE(shelf, blob), O_RDONLY);
        struct digest now;
        const bool matches =
            fd >= 0 && digest_file(fd, node->size, &now) == 0 && digest_equals(now, sum);
        saved->verdict = matches ? BLOB_SOUND : BLOB_DAMAGED;
    }
    return saved->verdict != BLOB_DAMAGED;
}

static bool find(const struct shelf *shelf, const struct version *version, bool copy_only,
                 struct blob *ret)
{
    struct saved *saved = version->inode ? version->inode->saved : NULL;
    for (; saved; saved = saved->next)
        if (same_content(saved->version, version) && read_blob(shelf, saved, "", ret) &&
            !(ret->original && copy_only) && is_sound(shelf, saved, ret))
            return true;
    return false;
}

bool shelf_is_damaged(const struct version *version)
{
    const struct saved *saved = version->inode ? version->inode->saved : NULL;
    while (saved && !(saved->verdict == BLOB_DAMAGED && same_content(saved->version, version)))
        saved = saved->next;
    return saved != NULL;
}

bool shelf_release(const struct shelf *shelf, const struct blob *blob)
{
    return blob->original && (blob->node.links == 1 ||
                              shared_leave(shelf->store, BLOB_PLACE(shelf, blob),
                                           sums_of_blob(&shelf->census->sums, blob->number)));
}

bool shelf_find(const struct shelf *shelf, const struct version *version, struct blob *ret)
{
    return find(shelf, version, false, ret);
}

int shelf_open_kept(const struct shelf *shelf, const struct version *version)
{
    AUTO_BUF struct buf bytes = {0};
    TRY(sums_read_kept(&shelf->census->sums, shelf->store, version->content->digest,
                       version->node.size, &bytes));
    AUTO_CLOSE int fd = or_errno(memfd_create("kept", MFD_CLOEXEC));
    TRY(fd);
    TRY(write_all(fd, bytes.data, bytes.size));
    TRY(or_errno((int)lseek(fd, 0, SEEK_SET)));
    return TAKE_FD(fd);
}

bool shelf_find_link(const struct shelf *shelf, const struct inode *inode, struct blob *ret)
{
    for (const struct saved *saved = inode->saved; saved; saved = saved->next)
        if (saved->version->node.links > 1 && read_blob(shelf, saved, LINK_SUFFIX, ret) &&
            ret->original)
            return true;
    return false;
}

bool shelf_differs(const struct shelf *shelf, const struct version *version, struct place place)
{
    struct blob blob;
    if (!find(shelf, version, true, &blob))
        return false;
    AUTO_CLOSE int saved = place_open(BLOB_PLACE(shelf, &blob), O_RDONLY);
    AUTO_CLOSE int live = place_open(place, O_RDONLY);
    return saved >= 0 && live >= 0 && !contents_match(saved, live);
}

bool shelf_matches(const struct shelf *shelf, const struct version *version, struct place place)
{
    struct blob blob;
    if (!find(shelf, version, true, &blob))
        return false;
    AUTO_CLOSE int saved = place_open(BLOB_PLACE(shelf, &blob), O_RDONLY);
    AUTO_CLOSE int live = place_open(place, O_RDONLY);
    return saved >= 0 && live >= 0 && contents_match(saved, live);
}

int copy_fd_to_new(int source, struct place to)
{
    AUTO_CLOSE int copy =
        or_errno(openat(to.dirfd, to.name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
    TRY(copy);
    int result = copy_content(source, copy);
    if (result < 0)
        unlinkat(to.dirfd, to.name, 0);
    return result;
}

int copy_to_new(struct place from, struct place to)
{
    AUTO_CLOSE int source = place_open(from, O_RDONLY);
    return source < 0 ? source : copy_fd_to_new(source, to);
}

int shelf_copy(const struct shelf *shelf, const struct version *version, struct place place,
               int64_t number)
{
    struct blob blob;
    if (find(shelf, version, true, &blob))
        return 0;
    blob = name_blob(number, "");
    return copy_to_new(place, BLOB_PLACE(shelf, &blob));
}

bool shelf_is_far(const struct shelf *shelf, struct place place)
{
    struct statx ours, theirs;
    return statx(shelf->fd, "", AT_EMPTY_PATH, STATX_MNT_ID, &ours) < 0 ||
           statx(place.dirfd, "", AT_EMPTY_PATH, STATX_MNT_ID, &theirs) < 0 ||
           ours.stx_mnt_id != theirs.stx_mnt_id || ours.stx_dev_minor != theirs.stx_dev_minor;
}

int shelf_take(const struct shelf *shelf, const struct version *version, struct place place,
               int64_t number)
{
    /* With other names it can still be written, so it cannot stand for its own bytes. */
    const bool shared = version->node.links > 1, regular = S_ISREG(version->node.mode);
    if (shared && regular)
        TRY(shelf_copy(shelf, version, place, number));
    struct blob blob = name_blob(number, shared ? LINK_SUFFIX : "");
    int result = place_move(place, BLOB_PLACE(shelf, &blob));
    if (result == 0 || (regular && result != -EXDEV))
        return result;
    if (regular)
        TRY(shelf_copy(shelf, version, place, number));
    return or_errno(unlinkat(place.dirfd, place.name, 0));
}

void shelf_drop_links(const struct shelf *shelf, const struct inode *inode)
{
    for (const struct saved *saved = inode->saved; saved; saved = saved->next)
        if (saved->version->node.links > 1)
            unlinkat(shelf->fd, name_blob(saved->blob, LINK_SUFFIX).name, 0);
}

void shelf_drop(const struct shelf *shelf, const struct inode *inode)
{
    shelf_drop_links(shelf, inode);
    for (const struct saved *saved = inode->saved; saved; saved = saved->next)
        unlinkat(shelf->fd, name_blob(saved->blob, "").name, 0);
}
