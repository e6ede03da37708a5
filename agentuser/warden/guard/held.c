#include "warden/guard/held.h"

#include "base/error.h"
#include "base/path.h"
#include "base/text.h"
#include "guard/veil.h"
#include "warden/access/files.h"
#include "warden/guard/copies.h"
#include "warden/guard/original.h"
#include "warden/record/changes.h"
#include "warden/record/guarded.h"
#include "warden/record/names.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

enum { MILLISECONDS_TO_CLOSE = 50 };

struct held_files held_files;
static struct warden *warden;
static struct {
    char *from, *to;
    uint64_t directory;
} move;

void held_start(struct warden *context)
{
    warden = context;
    copies_start(context);
}

struct held_file *held_find(const char *path)
{
    for (size_t i = 0; i < held_files.count; i++)
        if (strcmp(held_files.item[i]->path, path) == 0)
            return held_files.item[i];
    return NULL;
}

struct held_file *held_add(const char *path, const char *copy)
{
    if (held_files.count >= MOST_HELD)
        return NULL;
    struct held_file *file = xcalloc(1, sizeof *file);
    *file = (struct held_file){xstrdup(path), copy ? xstrdup(copy) : NULL, .role = GUARD_FILE};
    /* NOLINTNEXTLINE(bugprone-sizeof-expression): a list of pointers */
    return *PUSH(held_files.item, held_files.count) = file;
}

void held_forget(struct held_file *file)
{
    for (size_t i = 0; i < held_files.count; i++)
        if (held_files.item[i] == file)
            held_files.item[i] = held_files.item[--held_files.count];
    held_files.changed |= held_waits(file);
    free(file->path);
    free(file->copy);
    snapshot_free(&file->base);
    snapshot_free(&file->mine);
    free(file);
}

bool held_waits(const struct held_file *file)
{
    return !snapshot_same(&file->mine, &file->base);
}

static int add_alone(const char *path, enum guard role, struct held_file **ret)
{
    if (!(*ret = held_add(path, NULL)))
        return fail(EDQUOT, "a run can change at most %d guarded files", MOST_HELD);
    (*ret)->alone = true;
    (*ret)->role = role;
    return 0;
}

int held_get(const char *path, enum guard role, struct held_file **ret)
{
    AUTO_SNAPSHOT struct snapshot original = {0};
    if ((*ret = held_find(path)) && (*ret)->copy)
        return 0;
    const int result = snapshot_read(AT_FDCWD, path, &original);
    if (result < 0)
        return fail(result, "cannot copy the guarded file: %m");
    if (*ret && (*ret)->removed && !original.mode)
        return 0;
    if (!*ret)
        TRY(add_alone(path, role, ret));
    if ((*ret)->veiled)
        veil(&original, &no_snapshot);
    (*ret)->removed = false;
    snapshot_set(&(*ret)->base, &original);
    snapshot_set(&(*ret)->mine, &original);
    return 0;
}

int held_read(const char *path, struct snapshot *ret)
{
    const struct held_file *file = held_find(path);
    const int result = file && file->copy ? snapshot_read(copies_fd(), file->copy, ret)
                                          : snapshot_read(AT_FDCWD, path, ret);
    return result < 0 ? fail(result, "cannot read %s: %m", path) : 0;
}

int held_read_original(const struct held_file *file, struct snapshot *ret)
{
    TRY(snapshot_read(AT_FDCWD, file->path, ret));
    if (file->alone && (file->removed ? !ret->mode : !file->base.mode && snapshot_is_empty(ret)))
        snapshot_set(ret, &file->base);
    if (file->veiled)
        veil(ret, &file->base);
    return 0;
}

static uint64_t identity_at(const char *path)
{
    struct node node;
    AUTO_CLOSE int fd = reach(AT_FDCWD, path, O_PATH);
    return fd >= 0 && node_stat(fd, "", &node) == 0 ? node_identity(&node) : 0;
}

int held_show(struct held_file *file)
{
    const uint64_t under = file->alone && file->copy ? identity_at(file->path) : 0;
    if (!under || under == file->under)
        return 0;
    if (!copy_is_shown(file->copy, file->path))
        TRY(copy_show(file->copy, file->path, file->path));
    file->under = under;
    return 0;
}

/* Gives the name, which is free or holds a new file of the agent's, back to the user. */
static int stand_in(struct held_file *file, const char *copy, bool arrived)
{
    const struct snapshot empty = {S_IFREG | S_IRUSR | S_IWUSR, time_now(), {0}};
    if (!file->removed)
        snapshot_free(&file->base);
    const struct snapshot *to = file->base.mode ? &file->base : &empty;
    TRY(original_put(warden, file->path,
                     (struct original_change){to, warden->plan ? copy : NULL, true, arrived}));
    file->removed = false;
    return 0;
}

/* The old copy may still be mounted below the new one, and so must keep its name. */
static int mount_new_copy(struct held_file *file, const char *copy, bool arrived)
{
    const int result = arrived || !identity_at(file->path)
                           ? stand_in(file, copy, arrived)
                           : copy_show(copy, file->path, file->path);
    if (result < 0) {
        unlinkat(copies_fd(), copy, 0);
        return result;
    }
    free(file->copy);
    file->copy = xstrdup(copy);
    file->under = identity_at(file->path);
    return 0;
}

static int remove_alone(struct held_file *file)
{
    AUTO_SNAPSHOT struct snapshot original = {0};
    const bool is_there = identity_at(file->path);
    if (is_there && file->veiled)
        return fail(EBUSY, "it holds a credential of yours, which the agent cannot see");
    if (is_there && held_read_original(file, &original) == 0)
        snapshot_set(&file->base, &original);
    if (is_there)
        TRY(original_put(warden, file->path, (struct original_change){&no_snapshot, .anew = true}));
    if (file->copy)
        unlinkat(copies_fd(), file->copy, 0);
    free_at(&file->copy);
    file->removed |= is_there;
    return 0;
}

static int write_copy(struct held_file *file, const struct snapshot *mine)
{
    if (file->alone && !mine->mode)
        return remove_alone(file);
    if (file->alone && file->copy && identity_at(file->path) &&
        snapshot_pour(copies_fd(), file->copy, mine) == 0)
        return held_show(file);
    AUTO_FREE char *name = file->alone ? copies_new_name() : xstrdup(file->copy);
    const int result = snapshot_install(copies_fd(), name, mine);
    if (result < 0)
        return fail(result, "cannot write the agent's copy: %m");
    return file->alone ? mount_new_copy(file, name, false) : 0;
}

static void note_change(struct held_file *file, const struct snapshot *mine)
{
    snapshot_set(&file->mine, mine);
    file->time = time_now();
    file->stamp = 0;
    held_files.changed = true;
}

int held_put(struct held_file *file, const struct snapshot *mine)
{
    TRY(write_copy(file, mine));
    note_change(file, mine);
    return 0;
}

void held_expect_move(const struct resolved_name *from, const char *to)
{
    held_follow_move();
    move.from = xstrdup(from->path);
    move.to = xstrdup(to);
    move.directory = node_identity(&from->node);
}

void held_follow_move(void)
{
    AUTO_FREE char *from = TAKE_PTR(move.from), *to = TAKE_PTR(move.to);
    if (!from)
        return;
    changes_settle_for(NULL, 0);
    if (identity_at(to) != move.directory)
        return;
    for (size_t i = held_files.count; i-- > 0;)
        if (path_below(to, held_files.item[i]->path))
            held_forget(held_files.item[i]); /* Those were deleted, or it could not have come. */
    for (size_t i = 0; i < held_files.count; i++) {
        struct held_file *file = held_files.item[i];
        if (!path_below(from, file->path))
            continue;
        AUTO_FREE char *old = file->path;
        file->path = path_join(to, path_below(from, old));
        held_files.changed = true;
    }
}

enum guard held_role(const struct resolved_name *spot, unsigned mode, bool is_new)
{
    const struct open_zone *zone = spot->zone;
    const struct held_file *file = held_find(spot->path);
    const bool is_zone = zone && zone->kind == ZONE_READ && zone->flags & ZONE_GUARDED;
    if (!zone || S_ISDIR(mode) || (is_zone ? S_ISDIR(zone->node.mode) : zone->kind != ZONE_WRITE))
        return GUARD_NONE;
    const enum guard role = file ? file->role : guarded_as(spot->path, mode);
    if (!role && !is_zone && !(is_new && guards_wake(guarded_rules(), spot->path)))
        return GUARD_NONE;
    return !guarded_ground(spot->path) ? GUARD_NONE : role ? role : GUARD_FILE;
}

/* By a link, what the agent has yet to write is not lost. Across file systems we can only wait. */
static int move_to_store(const struct resolved_name *spot, const char *copy)
{
    AUTO_SNAPSHOT struct snapshot file = {0};
    if (linkat(spot->directory->fd, spot->name, copies_fd(), copy, 0) == 0)
        return 0;
    AUTO_CLOSE int fd = reach_to_examine(spot->directory->fd, spot->name, &spot->node);
    for (int i = 0; fd >= 0 && i < MILLISECONDS_TO_CLOSE && file_has_writers(fd); i++)
        usleep(1000);
    TRY(snapshot_read(spot->directory->fd, spot->name, &file));
    return snapshot_install(copies_fd(), copy, &file);
}

bool held_take_arrival(const struct resolved_name *spot)
{
    held_follow_move();
    const enum guard role = held_role(spot, S_IFREG, true);
    if (!role || !copies_can_cover(spot->path))
        return false;
    struct held_file *file = held_find(spot->path);
    if (!file && add_alone(spot->path, role, &file) < 0)
        return false;
    AUTO_FREE char *copy = copies_new_name();
    AUTO_SNAPSHOT struct snapshot mine = {0};
    if (move_to_store(spot, copy) < 0 || mount_new_copy(file, copy, true) < 0)
        return false;
    (void)snapshot_read(copies_fd(), copy, &mine);
    note_change(file, &mine);
    return true;
}
