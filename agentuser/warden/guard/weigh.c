#include "warden/guard/weigh.h"

#include "base/error.h"
#include "base/map.h"
#include "base/path.h"
#include "base/text.h"
#include "format/reply.h"
#include "guard/config.h"
#include "guard/veil.h"
#include "guard/waiting.h"
#include "warden/access/files.h"
#include "warden/guard/copies.h"
#include "warden/guard/original.h"
#include "warden/record/arrivals.h"
#include "warden/record/guarded.h"

#include <fcntl.h>

static struct waiting vouched;
/* The user's versions that a harmless one has replaced, as by `git stash`. */
static struct waiting former;

static uint64_t stamp_of(uint64_t seed, int dirfd, const char *path)
{
    struct node node = {0};
    AUTO_CLOSE int fd = path ? reach(dirfd, path, O_PATH) : -1;
    if (fd >= 0)
        node_stat(fd, "", &node);
    const int64_t facts[] = {node.inode, node.size, node.mtime, node.changed};
    return hash_bytes(seed, facts, sizeof facts);
}

bool weigh_load_vouched(const struct warden *warden)
{
    static uint64_t known;
    const uint64_t stamp = stamp_of(0, warden->store, VOUCHED_NAME);
    if (TAKE(known, stamp) == stamp)
        return false;
    waiting_free(&vouched);
    (void)waiting_load(warden->store_path, VOUCHED_NAME, &vouched);
    return true;
}

/* It leads to a directory whose config is held as well. */
static bool points_well(const struct held_file *file)
{
    AUTO_FREE char *config = guard_pointed_config(file->path, &file->mine);
    AUTO_FREE char *git_dir = config ? path_parent(config) : NULL;
    AUTO_CLOSE int fd = git_dir ? reach(AT_FDCWD, git_dir, O_PATH) : -1;
    struct node node;
    return fd >= 0 && node_stat(fd, "", &node) == 0 && S_ISDIR(node.mode) &&
           copies_can_cover(config) && guarded_as(config, S_IFREG) == GUARD_CONFIG;
}

/* As much of the agent's change as the user can have unasked. */
static bool find_harmless(const struct held_file *file, struct snapshot *ret)
{
    const char *path = file->path;
    snapshot_set(ret, &file->mine);
    if (waiting_has(&vouched, path, ret) || waiting_has(&former, path, ret))
        return true;
    if (file->role == GUARD_POINTER)
        return !ret->mode || points_well(file);
    if (file->role != GUARD_CONFIG || snapshot_is_empty(ret))
        return false;
    if (config_change_is_harmless(path, &file->base, ret))
        return true;
    snapshot_set(ret, &file->base);
    return config_merge(path, &file->base, &file->mine, true, ret) &&
           !snapshot_same(ret, &file->base) && config_change_is_harmless(path, &file->base, ret);
}

static bool is_being_written(const struct held_file *file)
{
    AUTO_CLOSE int fd =
        S_ISREG(file->mine.mode) ? reach(copies_fd(), file->copy, O_RDONLY | O_NONBLOCK) : -1;
    return fd >= 0 && file_has_writers(fd);
}

/* A change is not harmless if it drops a credential, or puts one to another use. */
static bool restore_credentials(const struct held_file *file, struct snapshot *config)
{
    AUTO_SNAPSHOT struct snapshot real = {0};
    return snapshot_read(AT_FDCWD, file->path, &real) == 0 && unveil(config, &real, &file->base) &&
           config_change_is_harmless(file->path, &real, config);
}

static void release(struct warden *warden, struct held_file *file)
{
    AUTO_SNAPSHOT struct snapshot harmless = {0}, whole = {0};
    const bool is_due = find_harmless(file, &harmless);
    /* A pointer may come before its git directory. */
    if (is_due ? is_being_written(file) : file->role == GUARD_POINTER)
        file->stamp = 0;
    if (!is_due || !file->stamp)
        return;
    harmless.mode = snapshot_mode_over(&harmless, &file->base);
    snapshot_set(&whole, &harmless);
    if (file->veiled && !restore_credentials(file, &whole))
        return;
    const struct original_change change = {&whole, .cover = file->alone ? file->copy : NULL};
    if (!file->removed && original_put(warden, file->path, change) < 0)
        return;
    if (former.count < MOST_HELD && !waiting_has(&former, file->path, &file->base))
        waiting_add(&former, &(struct waiting_file){file->path, .mine = file->base});
    snapshot_set(&file->base, &harmless);
    file->removed = false;
    held_files.changed = true;
}

/* Returns false if both have changed it, each in their own way. */
static bool follow_user(struct held_file *file, const struct snapshot *original)
{
    AUTO_SNAPSHOT struct snapshot next = {0};
    const bool waited = held_waits(file);
    snapshot_set(&next, waited && !file->removed ? &file->mine : original);
    if (!snapshot_same(&next, original) &&
        (file->role != GUARD_CONFIG ||
         !config_merge(file->path, &file->base, original, false, &next)))
        return false;
    const int64_t time = file->time;
    if (!snapshot_same(&next, &file->mine) && held_put(file, &next) < 0)
        return false;
    snapshot_set(&file->base, original);
    file->removed = false;
    file->time = time;
    held_files.changed |= waited;
    return true;
}

static bool read_mine(const struct warden *warden, struct held_file *file)
{
    static struct map too_large = {.value_size = sizeof(bool)};
    AUTO_SNAPSHOT struct snapshot mine = {0};
    const int result = file->copy ? snapshot_read(copies_fd(), file->copy, &mine) : 0;
    if (result == -EFBIG && !TAKE(*(bool *)map_put(&too_large, hash_text(file->path)), true))
        notify(warden->connection, "the agent's version of %s is over 1 MiB, and will be lost",
               file->path);
    if (file->copy && result == 0 && !snapshot_same(&mine, &file->mine)) {
        file->time = time_now();
        held_files.changed = true;
    }
    if (file->copy && result == 0)
        snapshot_set(&file->mine, &mine);
    return result == 0;
}

/* What we have read may be a new file of the agent's, of which the witness has yet to tell. */
static bool is_surely_users(struct warden *warden, const struct held_file *file, uint64_t stamp)
{
    AUTO_SPOT struct resolved_name spot = {0};
    if (file->alone && locate_path(warden, file->path, &spot) == 0 && spot.zone)
        arrivals_check(&spot);
    return stamp_of(0, AT_FDCWD, file->path) == stamp;
}

void weigh(struct warden *warden, struct held_file *file, bool thorough)
{
    AUTO_SNAPSHOT struct snapshot original = {0};
    const uint64_t theirs = stamp_of(0, AT_FDCWD, file->path);
    const uint64_t stamp = stamp_of(theirs, copies_fd(), file->copy);
    if (TAKE(file->stamp, stamp) == stamp && !thorough)
        return;
    if (!read_mine(warden, file) || !copies_can_cover(file->path) ||
        held_read_original(file, &original) < 0)
        return;
    const bool moved_on = !snapshot_same(&original, &file->base);
    if (moved_on && !is_surely_users(warden, file, theirs))
        return;
    if ((!moved_on || follow_user(file, &original)) && held_waits(file))
        release(warden, file);
    (void)held_show(file);
}
