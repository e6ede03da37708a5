#include "warden/record/versions.h"

#include "base/error.h"
#include "base/file.h"
#include "base/map.h"
#include "base/path.h"
#include "base/reach.h"
#include "base/text.h"
#include "base/walk.h"
#include "format/journal.h"
#include "warden/grant/grants.h"
#include "warden/record/log.h"
#include "warden/record/names.h"

#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

enum { LONG_SAVE = 1 << 20 }; /* bytes */

static int saved = -1;
static int64_t used, last_blob;
static int64_t counted; /* the directory's time when `used` was last counted */
static bool unsynced;

struct blob_name {
    char text[32];
};

static struct blob_name blob_name(int64_t blob, const char *suffix)
{
    struct blob_name name;
    snprintf(name.text, sizeof name.text, "%" PRId64 "%s", blob, suffix);
    return name;
}

void versions_recount(void)
{
    close_at(&saved);
}

int versions_sync(const struct warden *warden)
{
    if (!TAKE(unsynced, false))
        return 0;
    if (log_sync(true) < 0)
        return fail(errno, "cannot write the saved versions in %s to the disk: %m",
                    warden->store_path);
    return 1;
}

/* The user's side joins equal blobs into one inode. */
static int add_size(const struct walk_entry *entry, void *seen)
{
    struct node node;
    if (strchr(entry->name, '.') || node_stat(entry->dirfd, entry->name, &node) < 0)
        return 0;
    if (node.links < 2 || !TAKE(*(bool *)map_put(seen, inode_key(&node)), true))
        used += node.allocated;
    return 0;
}

/* Does nothing unless a name has changed since the last count, so that refusals stay cheap. */
static int count_used(const struct warden *warden)
{
    CLEANUP(map_clear) struct map seen = MAP_OF(bool);
    struct node directory;
    if (node_stat(saved, "", &directory) == 0 && directory.changed == counted)
        return 0;
    counted = directory.changed;
    used = 0;
    return walk_tree(saved, warden->store_path, &(struct walk){.visit = add_size, .data = &seen});
}

static int open_saved(const struct warden *warden)
{
    if (saved >= 0)
        return 0;
    mkdirat(warden->store, SAVED_NAME, 0700);
    saved = path_open(warden->store, SAVED_NAME, O_PATH | O_DIRECTORY);
    if (saved < 0)
        return fail(saved, "cannot open %s/" SAVED_NAME ": %m", warden->store_path);
    counted = 0;
    return count_used(warden);
}

static int check_limit(const struct warden *warden, int64_t more)
{
    const int64_t limit = warden->plan->saved_limit;
    if (more > limit - used)
        TRY(count_used(warden));
    if (more > limit - used)
        return fail(EDQUOT,
                    "its old version would take this context past its limit of %" PRId64
                    " bytes (agentuser keep frees room; see saved-limit and no-undo in "
                    "agentuser-profile(5))",
                    limit);
    return 0;
}

static int open_regular(int dirfd, const char *name)
{
    struct node node;
    AUTO_CLOSE int held = reach(dirfd, name, O_PATH);
    TRY(held);
    TRY(node_stat(held, "", &node));
    return S_ISREG(node.mode) ? reach_reopen(held, O_RDONLY) : -EAGAIN;
}

/* Only the bytes tell: a write through a mapping need not move a file's time. */
static bool is_copy_of(const struct resolved_name *spot, int64_t blob)
{
    AUTO_CLOSE int copy = open_regular(saved, blob_name(blob, "").text);
    AUTO_CLOSE int file = copy < 0 ? -1 : open_regular(spot->directory->fd, spot->name);
    return file >= 0 && contents_match(file, copy);
}

static int copy_to(int dirfd, const char *source, const char *name)
{
    AUTO_CLOSE int from = open_regular(dirfd, source);
    TRY(from);
    AUTO_CLOSE int to =
        or_errno(openat(saved, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
    TRY(to);
    int result = copy_content(from, to);
    if (result < 0)
        unlinkat(saved, name, 0);
    return result;
}

static int link_to(const struct warden *warden, const struct resolved_name *spot, const char *name)
{
    /* A file of the agent's in the store would be out of the sweep's sight. */
    if (spot->node.uid == warden->who.account.uid)
        return -EPERM;
    return or_errno(linkat(spot->directory->fd, spot->name, saved, name, 0));
}

static int64_t new_blob(void)
{
    const int64_t now = time_now();
    return last_blob = now > last_blob ? now : last_blob + 1;
}

void long_save_run(struct long_save *save)
{
    const bool same = save->earlier >= 0 && contents_match(save->from, save->earlier);
    save->result = same ? 1 : copy_content(save->from, save->to);
    save->stage = SAVE_DONE;
}

void long_save_free(struct long_save *save)
{
    if (TAKE(save->stage, SAVE_NONE) == SAVE_NONE)
        return;
    close_at(&save->from);
    close_at(&save->to);
    close_at(&save->earlier);
}

/* The copy has no name until it is taken, so nothing is left if it never is. */
static bool put_aside(const struct resolved_name *spot, int64_t earlier, struct long_save *aside)
{
    if (!aside || aside->stage != SAVE_NONE || spot->node.allocated < LONG_SAVE)
        return false;
    *aside = (struct long_save){SAVE_DUE,
                                spot->node,
                                open_regular(spot->directory->fd, spot->name),
                                openat(saved, ".", O_TMPFILE | O_WRONLY | O_CLOEXEC, 0600),
                                earlier ? open_regular(saved, blob_name(earlier, "").text) : -1,
                                0};
    if (aside->from < 0 || aside->to < 0)
        long_save_free(aside);
    return aside->stage == SAVE_DUE;
}

/* If the file has changed meanwhile, it is saved again at once: else it might never be. */
static bool is_done_for(const struct long_save *aside, const struct node *node)
{
    return aside && aside->stage == SAVE_DONE && aside->result >= 0 &&
           node_fingerprint(&aside->node) == node_fingerprint(node);
}

int version_save(const struct warden *warden, const struct resolved_name *spot, bool *linked,
                 int64_t *blob, struct long_save *aside)
{
    TRY(open_saved(warden));
    if (*blob && put_aside(spot, *blob, aside))
        return -EINPROGRESS;
    const bool done = is_done_for(aside, &spot->node);
    if (*blob && (done ? aside->result == 1 : is_copy_of(spot, *blob))) {
        *linked = false;
        return 0;
    }
    TRY(check_limit(warden, spot->node.allocated));
    const struct blob_name name = blob_name(new_blob(), "");
    /* Through another name the file could still be written, by anyone. And at the basic level, or
     * on overlayfs (which gives no birth time), no handle would find it in the store, to take its
     * grant back. */
    const bool has_handle = !warden->basic && spot->node.birth;
    if (spot->node.links > 1 || (!has_handle && grants_cover(&spot->node)))
        *linked = false;
    *linked = *linked && link_to(warden, spot, name.text) == 0;
    if (!*linked && put_aside(spot, 0, aside))
        return -EINPROGRESS;
    const bool there =
        *linked || (done && aside->result == 0 &&
                    linkat(AT_FDCWD, FD_NAME(aside->to), saved, name.text, AT_SYMLINK_FOLLOW) == 0);
    int result = there ? 0 : copy_to(spot->directory->fd, spot->name, name.text);
    if (result < 0)
        return fail(result, "cannot save its old version in %s: %m", warden->store_path);
    /* A copy can take more room than a file that was compressed. */
    struct node stored = spot->node;
    if (!*linked)
        node_stat(saved, name.text, &stored);
    used += stored.allocated;
    unsynced = true;
    *blob = last_blob;
    return 0;
}

int64_t version_link(const struct warden *warden, const struct resolved_name *spot, int64_t blob)
{
    if (!blob)
        blob = new_blob();
    const int result =
        open_saved(warden) < 0 ? -EIO : link_to(warden, spot, blob_name(blob, LINK_SUFFIX).text);
    return result == 0 || result == -EEXIST ? blob : 0;
}

void version_unlink(const struct warden *warden, int64_t blob)
{
    if (open_saved(warden) == 0)
        unlinkat(saved, blob_name(blob, LINK_SUFFIX).text, 0);
}

void version_drop(const struct warden *warden, int64_t blob)
{
    if (open_saved(warden) == 0)
        unlinkat(saved, blob_name(blob, "").text, 0);
    versions_recount();
}

int version_detach(const struct warden *warden, const struct node *file, int64_t blob)
{
    TRY(open_saved(warden));
    const struct blob_name name = blob_name(blob, ""), copy = blob_name(blob, ".new");
    struct node node;
    /* A revert may have taken it back out. */
    if (node_stat(saved, name.text, &node) == 0 && node.inode != file->inode)
        return 0;
    unsynced = true;
    int result = copy_to(saved, name.text, copy.text);
    if (result == 0)
        result = or_errno(renameat(saved, copy.text, saved, name.text));
    return result < 0 ? fail(result, "cannot save its old version in %s: %m", warden->store_path)
                      : 0;
}
