#include "warden/trap/guarding.h"

#include "base/error.h"
#include "base/path.h"
#include "base/text.h"
#include "base/walk.h"
#include "guard/config.h"
#include "warden/access/files.h"
#include "warden/guard/copies.h"
#include "warden/guard/holding.h"
#include "warden/guard/original.h"
#include "warden/guard/trees.h"
#include "warden/guard/weigh.h"
#include "warden/look/tracee.h"
#include "warden/record/arrivals.h"
#include "warden/record/guarded.h"
#include "warden/record/refusals.h"
#include "warden/trap/admit.h"
#include "warden/trap/faults.h"
#include "warden/trap/opening.h"
#include "warden/trap/refusals.h"

#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <unistd.h>

/* What we do for a thread, its own Landlock rules cannot refuse. */
static bool is_confined(const struct trapped_call *call)
{
    return tracee_confines_itself(call->warden, call->thread);
}

/* Whether only we can take the name away, as there is a mount on it. */
static bool is_mounted_on(const struct resolved_name *spot)
{
    const struct held_file *file = held_find(spot->path);
    return spot->zone->kind == ZONE_READ || (file && file->copy);
}

/* Where there are no copies, a call is judged as if there were no guards: the kernel refuses what
 * is mounted read-only, and the summary tells of the rest. */
static int refusal(const struct trapped_call *call, const struct resolved_name *spot, int error)
{
    return copies_can_cover(spot->path) ? admit_refusal(call, spot, error) : JUDGE_UNGUARDED;
}

/* With NULL, the agent's version stays what it is, but gets its copy. */
static int put(const struct resolved_name *spot, enum guard role, const struct snapshot *mine)
{
    struct held_file *file;
    TRY(held_get(spot->path, role, &file));
    /* A deletion is not to begin what no mount can finish. */
    const bool needs_copy = !mine || (!mine->mode && !copies_have_worked());
    if (needs_copy)
        TRY(file->copy ? held_show(file) : held_put(file, &file->mine));
    if (mine)
        TRY(held_put(file, mine));
    holding_save();
    return 0;
}

/* The kernel is to do it to the copy. A descriptor from before may still lead to the user's file.
 */
static int change_in_place(struct trapped_call *call, enum guard role)
{
    char path[PATH_MAX];
    const struct resolved_name *spot = &call->spot;
    const uint64_t address = call_argument(call, call->form->name.path);
    if (!address || tracee_read_text(call->thread, address, path) < 0 || !*path)
        return JUDGE_UNGUARDED;
    const int result = put(spot, role, NULL);
    if (result < 0)
        return refusal(call, spot, result);
    AUTO_CLOSE int fd = locate_open(call->warden, call_way(call, false, path));
    return copy_is(held_find(spot->path)->copy, fd) ? JUDGE_CONTINUE : -EACCES;
}

static int make_file(struct trapped_call *call, enum guard role)
{
    const struct resolved_name *spot = &call->spot;
    const bool confined = is_confined(call);
    if (!(call->flags & O_CREAT) || spot->slash || (confined && call->flags & O_EXCL))
        return JUDGE_UNGUARDED;
    TRY(faults_before(call, 0));
    const int umask = tracee_umask(call->thread);
    TRY(umask);
    const unsigned mode = S_IFREG | (call->value & ACCESSPERMS & ~(unsigned)umask);
    const int result = put(spot, role, &(struct snapshot){mode, time_now(), {0}});
    if (result < 0)
        return refusal(call, spot, result);
    return confined ? JUDGE_CONTINUE : opening_of_made(call, mode, call->opening);
}

static int make_symlink(struct trapped_call *call, enum guard role)
{
    char target[PATH_MAX];
    TRY(tracee_read_text(call->thread, call_argument(call, 1), target));
    if (!*target || call->spot.slash)
        return -ENOENT;
    const struct snapshot link = {S_IFLNK | ACCESSPERMS, time_now(), {target, strlen(target), 0}};
    const int result = is_confined(call) ? -EACCES : put(&call->spot, role, &link);
    return result < 0 ? refusal(call, &call->spot, result) : 0;
}

/* Git never removes its config, and the user's git should not be without it. */
static bool stays(const struct resolved_name *spot, enum guard role)
{
    return role == GUARD_CONFIG && spot->zone->kind == ZONE_READ &&
           strcmp(spot->name, "config") == 0;
}

static int remove_file(struct trapped_call *call, enum guard role)
{
    const struct resolved_name *spot = &call->spot;
    const bool is_plain = tracker_is_own(&spot->node) || spot->node.size > SNAPSHOT_LIMIT;
    if (stays(spot, role) || call->flags & AT_REMOVEDIR || is_confined(call) ||
        (is_plain && !is_mounted_on(spot)))
        return JUDGE_UNGUARDED;
    TRY(faults_before(call, 0));
    const int result = put(spot, role, &no_snapshot);
    return result < 0 ? refusal(call, spot, result) : 0;
}

static bool is_symlink_call(const struct call_form *form)
{
    return form->operation == OP_CREATE && !form->value;
}

static int judge_file(struct trapped_call *call)
{
    const struct resolved_name *spot = &call->spot;
    const unsigned flags = call->flags, mode = spot->node.mode;
    const enum guard role = held_role(spot,
                                      mode                          ? mode
                                      : is_symlink_call(call->form) ? S_IFLNK
                                                                    : S_IFREG,
                                      !mode);
    if (!role || !copies_can_cover(spot->path) || (mode && !S_ISREG(mode) && !S_ISLNK(mode)))
        return JUDGE_UNGUARDED;
    switch (call->form->operation) {
    case OP_OPEN:
        if (!mode)
            return make_file(call, role);
        if ((flags & O_CREAT && flags & O_EXCL) || !(flags & (O_ACCMODE | O_TRUNC)))
            return JUDGE_UNGUARDED;
        return change_in_place(call, role);
    case OP_CREATE:
        if (mode || call->form->makes_directory)
            return JUDGE_UNGUARDED;
        return is_symlink_call(call->form) ? make_symlink(call, role) : -EPERM;
    case OP_REMOVE:
        return mode ? remove_file(call, role) : JUDGE_UNGUARDED;
    case OP_ACCESS:
        /* It is read-only just until the first change. */
        if (!(mode & S_IWUSR) || spot->zone->kind != ZONE_READ)
            return JUDGE_UNGUARDED;
        arrivals_check(spot);
        return change_in_place(call, role);
    case OP_BIND:
        return JUDGE_UNGUARDED;
    default:
        return mode ? change_in_place(call, role) : JUDGE_UNGUARDED;
    }
}

/* Most of git's own changes to its config need no copy, and so work at every watched level. */
static bool is_harmless_config(const struct resolved_name *to, struct snapshot *new)
{
    AUTO_SNAPSHOT struct snapshot old = {0};
    const struct held_file *file = held_find(to->path);
    if ((file && file->copy) || snapshot_read(to->directory->fd, to->name, &old) < 0 ||
        !config_change_is_harmless(to->path, &old, new))
        return false;
    new->mode = snapshot_same(&old, new) ? 0 : snapshot_mode_over(new, &old);
    return true;
}

static int give_name(struct trapped_call *call, enum guard role, bool harmless,
                     const struct snapshot *file)
{
    const struct resolved_name *to = &call->second;
    struct held_file *held = held_find(to->path);
    if (role && !harmless) {
        TRY(put(to, role, file));
        weigh(call->warden, held_find(to->path), true);
        return 0;
    }
    if (file->mode)
        TRY(original_put(call->warden, to->path, (struct original_change){file, .anew = !role}));
    if (held)
        held_forget(held);
    return 0;
}

/* The new name gets the bytes, and the old one goes. */
static int move_file(struct trapped_call *call, enum guard from_role, enum guard role)
{
    const struct resolved_name *from = &call->spot, *to = &call->second;
    AUTO_SNAPSHOT struct snapshot file = {0};
    const bool holds = copies_can_cover(to->path) && copies_can_cover(from->path);
    if (!holds && (from_role || role != GUARD_CONFIG || to->zone->kind != ZONE_READ))
        return JUDGE_UNGUARDED;
    if (held_read(from->path, &file) < 0 || !file.mode)
        return role || is_mounted_on(from) ? -EXDEV : JUDGE_UNGUARDED;
    const bool harmless = role == GUARD_CONFIG && is_harmless_config(to, &file);
    if (!holds && !harmless)
        return JUDGE_UNGUARDED;
    if (is_confined(call) && (from_role || !tracker_is_own(&from->node) ||
                              strcmp(from->directory->path, to->directory->path) != 0))
        return -EXDEV;
    TRY(faults_before(call, 0));
    if (!from_role)
        TRY(admit(call, CHANGE_NAME | CHANGE_EMPTIES, LOSES_NAME, -EPERM));
    OR_REFUSE(call, to, give_name(call, role, harmless, &file));
    if (from_role)
        OR_REFUSE(call, from, put(from, from_role, &no_snapshot));
    if (S_ISLNK(from->node.mode))
        locate_forget();
    return from_role ? 0 : or_errno(unlinkat(from->directory->fd, from->name, 0));
}

static int stop_at_newly_guarded(const struct walk_entry *entry, void *data)
{
    const struct trapped_call *call = data;
    struct node node;
    TRY(reach_stat(entry->dirfd, entry->name, &node));
    if (S_ISDIR(node.mode))
        return WALK_ENTER;
    AUTO_FREE char *path = path_join(call->second.path, path_below(call->spot.path, entry->path));
    const bool is_head = strcmp(entry->name, "HEAD") == 0 && strstr(entry->path, "/refs/remotes/");
    return (guarded_as(path, node.mode) && !guarded_as(entry->path, node.mode)) ||
                   (is_head && !strstr(path, "/refs/remotes/"))
               ? -EXDEV
               : 0;
}

/* After EXDEV, mv makes each file anew. */
static int refuse_move(const struct trapped_call *call)
{
    refusal_note(call, REFUSED_UNSAFE, call->spot.path,
                 "a file in it would gain or lose a guard (use mv, which copies it, not git mv)");
    return -EXDEV;
}

/* No file may gain a guard by that, or lose one while it waits. */
static int move_directory(struct trapped_call *call)
{
    const struct resolved_name *from = &call->spot, *to = &call->second;
    if (from->zone->kind != ZONE_WRITE || !copies_can_cover(to->path) ||
        zones_narrower_below(&call->warden->zones, from->path))
        return JUDGE_UNGUARDED;
    const struct guards *rules = guarded_rules();
    const bool minds = guards_mind_move(rules, from->path, to->path);
    if (call->flags & RENAME_EXCHANGE && (minds || guards_mind_move(rules, to->path, from->path)))
        return -EINVAL;
    AUTO_CLOSE int fd = minds ? reach(from->directory->fd, from->name, O_PATH) : -1;
    const struct walk walk = {stop_at_newly_guarded, reach, .data = call};
    if (minds && (fd < 0 || walk_tree(fd, from->path, &walk) < 0))
        return refuse_move(call);
    bool carries = false;
    for (size_t i = held_files.count; i-- > 0;) {
        struct held_file *file = held_files.item[i];
        const char *below = path_below(from->path, file->path);
        if (!below || !file->copy)
            continue;
        AUTO_FREE char *path = path_join(to->path, below);
        const bool stays_held =
            !(call->flags & RENAME_EXCHANGE) && guarded_as(path, file->mine.mode) == file->role;
        carries |= stays_held;
        if (stays_held)
            continue;
        weigh(call->warden, file, true);
        const struct original_change bare = {&file->base, .anew = true};
        if (held_waits(file) || original_put(call->warden, file->path, bare) < 0)
            return refuse_move(call);
        held_forget(file);
    }
    if (carries)
        held_expect_move(from, to->path);
    return JUDGE_UNGUARDED;
}

/* The name among the copies of a spot in a copied directory, to be freed, or NULL. */
static char *copy_at(const struct resolved_name *spot)
{
    if (spot->zone || !spot->outside || spot->slash || !spot->directory)
        return NULL;
    AUTO_FREE char *directory = trees_copy_of(spot->directory->path);
    AUTO_FREE char *path = path_join(spot->directory->path, spot->outside);
    return directory && path_is_clean(path) && copies_can_cover(path) &&
                   copy_is(directory, spot->directory->inside)
               ? path_join(directory, spot->outside)
               : NULL;
}

static int leave_copy(struct trapped_call *call, const char *copy)
{
    const struct resolved_name *to = &call->second;
    AUTO_SNAPSHOT struct snapshot file = {0};
    if (snapshot_read(copies_fd(), copy, &file) < 0 || !file.mode || S_ISDIR(to->node.mode) ||
        to->slash || !copies_can_cover(to->path))
        return JUDGE_UNGUARDED;
    const enum guard role = held_role(to, file.mode, !to->node.mode);
    if (!role && to->zone != guarded_ground(to->path))
        return JUDGE_UNGUARDED;
    OR_REFUSE(call, to, give_name(call, role, false, &file));
    return snapshot_install(copies_fd(), copy, &no_snapshot);
}

static int enter_copy(struct trapped_call *call, const char *copy)
{
    const struct resolved_name *from = &call->spot;
    const enum guard role = held_role(from, from->node.mode, false);
    AUTO_SNAPSHOT struct snapshot file = {0};
    if (from->slash || !copies_can_cover(from->path) || stays(from, role) ||
        (!role && from->zone != guarded_ground(from->path)) || held_read(from->path, &file) < 0 ||
        !file.mode)
        return JUDGE_UNGUARDED;
    if (!role)
        TRY(admit(call, CHANGE_NAME | CHANGE_EMPTIES, LOSES_NAME, -EPERM));
    TRY(snapshot_install(copies_fd(), copy, &file));
    if (role)
        OR_REFUSE(call, from, put(from, role, &no_snapshot));
    if (S_ISLNK(from->node.mode))
        locate_forget();
    return role ? 0 : or_errno(unlinkat(from->directory->fd, from->name, 0));
}

/* A copied directory is a mount, and `git mv` does not copy where a rename fails. */
static int cross_copy(struct trapped_call *call)
{
    AUTO_FREE char *copy = copy_at(call->spot.zone ? &call->second : &call->spot);
    if (!copy || call->flags || is_confined(call))
        return JUDGE_UNGUARDED;
    return call->spot.zone ? enter_copy(call, copy) : leave_copy(call, copy);
}

static int judge_two_names(struct trapped_call *call)
{
    const struct resolved_name *from = &call->spot, *to = &call->second;
    const bool renames = call->form->operation == OP_RENAME;
    if (renames && !from->zone != !to->zone)
        return cross_copy(call);
    const unsigned mode = from->zone ? from->node.mode : renames ? 0 : S_IFREG;
    if (!mode || !to->zone || (to->node.mode && (!renames || call->flags & RENAME_NOREPLACE)))
        return JUDGE_UNGUARDED;
    if (S_ISDIR(mode))
        return renames ? move_directory(call) : JUDGE_UNGUARDED;
    const enum guard from_role = held_role(from, mode, false);
    const enum guard role = held_role(to, mode, !to->node.mode);
    const bool exchanges = renames && call->flags & (RENAME_EXCHANGE | RENAME_WHITEOUT);
    if (exchanges && (role || from_role || held_role(from, to->node.mode, false) ||
                      guards_mind_move(guarded_rules(), to->path, from->path)))
        return copies_can_cover(to->path) ? -EINVAL : JUDGE_UNGUARDED;
    if (!role && !from_role)
        return JUDGE_UNGUARDED;
    if (!renames)
        return copies_can_cover((role ? to : from)->path) ? -EXDEV : JUDGE_UNGUARDED;
    if (strcmp(from->path, to->path) == 0)
        return faults_before(call, 0);
    const struct open_zone *ground = guarded_ground(to->path);
    if (!ground || ground != guarded_ground(from->path) || stays(from, from_role) ||
        S_ISDIR(to->node.mode) || (!role && to->zone != ground) ||
        (!from_role && from->zone != ground))
        return JUDGE_UNGUARDED;
    return move_file(call, from_role, role);
}

/* Git removes a directory that it has emptied, and `git stash -u` fails if it cannot. */
static int judge_directory(struct trapped_call *call)
{
    const struct resolved_name *spot = &call->spot;
    const enum operation operation = call->form->operation;
    const bool removes = operation == OP_REMOVE && call->flags & AT_REMOVEDIR;
    if (removes && spot->zone->kind == ZONE_WRITE &&
        !zones_narrower_below(&call->warden->zones, spot->path) &&
        strcmp(spot->zone->path, spot->path) != 0)
        refusals_withdraw(call->warden, spot->path); /* mv has got round refuse_move. */
    if (trees_has(spot->path) && copies_can_cover(spot->path))
        return removes                       ? faults_before(call, tree_remove(spot->path))
               : call->form->makes_directory ? tree_make(spot->path)
                                             : JUDGE_CONTINUE;
    if (!removes || spot->zone->kind != ZONE_WRITE || strcmp(spot->zone->path, spot->path) == 0 ||
        !copies_can_cover(spot->path) || is_confined(call))
        return JUDGE_UNGUARDED;
    bool is_pinned = false;
    for (size_t i = 0; i < call->warden->zones.count; i++) {
        const struct open_zone *zone = call->warden->zones.item[i];
        if (path_below(spot->path, zone->path) && !(zone->flags & ZONE_GUARDED))
            return JUDGE_UNGUARDED;
        is_pinned |= path_below(spot->path, zone->path) != NULL;
    }
    if (!is_pinned)
        return JUDGE_UNGUARDED;
    TRY(faults_before(call, 0));
    return original_remove_directory(call->warden, spot->path);
}

int judge_guarded(struct trapped_call *call)
{
    held_follow_move();
    if (call->form->second.path)
        return judge_two_names(call);
    if (!call->spot.zone)
        return JUDGE_UNGUARDED;
    return S_ISDIR(call->spot.node.mode) ? judge_directory(call) : judge_file(call);
}
