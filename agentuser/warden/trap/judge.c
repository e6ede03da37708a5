#include "warden/trap/judge.h"

#include "base/error.h"
#include "base/file.h"
#include "base/path.h"
#include "warden/access/files.h"
#include "warden/grant/programs.h"
#include "warden/look/tracee.h"
#include "warden/record/arrivals.h"
#include "warden/record/log.h"
#include "warden/record/move.h"
#include "warden/record/tracker.h"
#include "warden/trap/admit.h"
#include "warden/trap/bulk.h"
#include "warden/trap/faults.h"
#include "warden/trap/guarding.h"
#include "warden/trap/making.h"
#include "warden/trap/modes.h"
#include "warden/trap/refusals.h"
#include "warden/trap/unlent.h"
#include "warden/trap/work_trees.h"
#include "xattr-tools/tag.h"

#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

static bool is_our_xattr(const char *name)
{
    return strcmp(name, TAG_XATTR) == 0 || strcmp(name, MARK_XATTR) == 0;
}

static int judge_open(struct trapped_call *call)
{
    const struct resolved_name *spot = &call->spot;
    const unsigned flags = call->flags;
    if ((flags & O_TMPFILE) == O_TMPFILE) {
        AUTO_CLOSE int fd = reach(spot->directory->fd, spot->name, O_PATH);
        if (fd >= 0)
            OR_REFUSE(call, spot, admit_to_directory(call, spot->zone, fd, spot->path));
        return JUDGE_CONTINUE;
    }
    const unsigned writes = CHANGE_WRITES | (flags & O_RDWR ? CHANGE_MAPPABLE : 0);
    if (bulk_admits(call)) {
        if (spot_is_tracked(spot) && !spot->node.mode)
            OR_REFUSE(call, spot, tracker_parent(spot->directory, NULL));
        return JUDGE_CONTINUE;
    }
    if (!spot->node.mode)
        return flags & O_CREAT ? judge_making(call, CHANGE_NAME | CHANGE_CREATES | writes)
                               : -ENOENT;
    if (flags & O_CREAT && flags & O_EXCL)
        return -EEXIST;
    if (S_ISREG(spot->node.mode) && flags & (O_ACCMODE | O_TRUNC | ~KNOWN_OPEN_FLAGS))
        return admit(call, writes, LOSES_CONTENT, -EACCES);
    /* It changes nothing, as long as no other call takes the name away first. */
    changes_add(call->thread, spot, (struct expected){CHANGE_UNTRACKED, .loan = -1});
    return JUDGE_CONTINUE;
}

/* The kernel asks for the right to remove a name before it looks at the file's type. */
static int wrong_type(const struct resolved_name *spot, int error)
{
    struct node parent;
    return node_stat(spot->directory->fd, "", &parent) == 0 && !(parent.mode & S_IWUSR) ? -EACCES
                                                                                        : error;
}

static bool needs_user_to_leave(const struct trapped_call *call, const struct resolved_name *spot)
{
    return is_unlent(call, spot) && needs_loan_to_leave(spot) &&
           !is_agents(call, &spot->directory->node);
}

static int judge_remove(struct trapped_call *call)
{
    const struct resolved_name *spot = &call->spot;
    const bool directory = S_ISDIR(spot->node.mode);
    if (directory != !!(call->flags & AT_REMOVEDIR))
        return wrong_type(spot, directory ? -EISDIR : -ENOTDIR);
    OR_REFUSE(call, spot, work_trees_check_removal(call, spot));
    TRY(admit(call, CHANGE_NAME | CHANGE_EMPTIES | spot_way_flag(spot), LOSES_NAME, -EPERM));
    return needs_user_to_leave(call, spot) ? unlent_carry_out(call) : JUDGE_CONTINUE;
}

/* A file that was granted by itself lies in the directory of another zone. */
static const struct open_zone *ground_of(const struct trapped_call *call,
                                         const struct resolved_name *spot)
{
    return spot->zone ? zones_at(&call->warden->zones, spot->directory->path) : NULL;
}

static bool settle_arrival(const struct resolved_name *spot)
{
    const bool news = arrivals_check(spot);
    return changes_settle_for(spot, 0) || news;
}

static int judge_rename(struct trapped_call *call)
{
    struct resolved_name *from = &call->spot, *to = &call->second;
    const bool exchange = call->flags & RENAME_EXCHANGE;
    const bool empties = !exchange && !(call->flags & RENAME_WHITEOUT);
    if (from->zone && !from->node.mode)
        return -ENOENT;
    if (from->zone)
        TRY(admit_check(call, from, true, -EPERM));
    if (to->zone && to->node.mode && call->flags & RENAME_NOREPLACE)
        return -EEXIST;
    /* As between mounts, also where there are none: mv then copies and removes. */
    if (!from->zone || !to->zone || ground_of(call, from) != ground_of(call, to))
        return -EXDEV;
    TRY(admit_check(call, to, true, -EPERM));
    if (node_identity(&from->node) == node_identity(&to->node))
        return faults_before(call, 0); /* By the time that the kernel looked, they might be two. */

    const unsigned flags = CHANGE_NAME | spot_way_flag(from) | spot_way_flag(to);
    const bool tree = spot_is_tracked(from) && (S_ISDIR(from->node.mode) || S_ISDIR(to->node.mode));
    TRY(admit_prepare(call, from, flags, LOSES_NOTHING));
    TRY(admit_prepare(call, to, flags, exchange ? LOSES_NOTHING : LOSES_NAME));
    if (tree) {
        call->moves = true;
        OR_REFUSE(call, from, move_note_before(call->warden, from, to, settle_arrival));
        OR_REFUSE(call, to,
                  exchange ? move_note_before(call->warden, to, from, settle_arrival) : 0);
    }
    OR_REFUSE(call, from, log_flush());

    const bool by_user = from->zone->kind == ZONE_WRITE && to->zone->kind == ZONE_WRITE &&
                         (needs_user_to_leave(call, from) || needs_user_to_leave(call, to));
    /* A directory that moves has its ".." written. */
    if (!by_user && (needs_loan_to_leave(from) || S_ISDIR(from->node.mode)))
        TRY(admit_borrow(call, from, &call->loan));
    if (!by_user && (needs_loan_to_leave(to) || (exchange && S_ISDIR(to->node.mode))))
        TRY(admit_borrow(call, to, &call->second_loan));
    admit_expect(call, from,
                 (struct expected){flags | CHANGE_TREE | (empties ? CHANGE_EMPTIES : 0),
                                   exchange ? &to->node : NULL, tree ? to : NULL,
                                   TAKE_FD(call->loan), NULL});
    admit_expect(call, to,
                 (struct expected){flags | (exchange ? CHANGE_TREE : 0), &from->node,
                                   tree ? from : NULL, TAKE_FD(call->second_loan), NULL});
    return by_user ? unlent_carry_out(call) : JUDGE_CONTINUE;
}

static int judge_link(struct trapped_call *call)
{
    struct resolved_name *from = &call->spot, *to = &call->second;
    if (from->zone && !from->node.mode)
        return -ENOENT;
    if (to->zone && to->node.mode)
        return -EEXIST;
    /* Its one name may be in the store. */
    if (from->stray.mode && tracker_knows_inode(&from->stray)) {
        TRY(tracker_unshare(&from->stray));
        TRY(node_stat(from->stray_fd, "", &from->stray));
        from->unnamed = from->stray.links == 0;
    }
    const struct open_zone *ground = S_ISDIR(from->node.mode) ? from->zone : ground_of(call, from);
    if (!to->zone || (!from->unnamed && ground != ground_of(call, to)))
        return -EXDEV;
    TRY(admit_check(call, to, false, -EPERM));
    if (from->zone) {
        TRY(admit_check(call, from, false, -EPERM));
        /* A write through the new name changes this one too. */
        TRY(admit_prepare(call, from, 0, LOSES_NOTHING));
    }
    TRY(admit_prepare(call, to, CHANGE_NAME, LOSES_NOTHING));
    OR_REFUSE(call, to, log_flush());
    const bool by_user = is_unlent(call, from) && to->zone->kind == ZONE_WRITE;
    if (from->zone && !by_user)
        TRY(admit_borrow(call, from, &call->loan));
    if (from->zone)
        admit_expect(call, from, (struct expected){0, .loan = TAKE_FD(call->loan)});
    /* Someone may still be writing to a file that had no name. */
    admit_expect(
        call, to,
        (struct expected){from->zone ? CHANGE_NAME : CHANGE_NAME | CHANGE_CREATES | CHANGE_WRITES,
                          from->zone ? &from->node : NULL, .loan = -1});
    return by_user ? unlent_carry_out(call) : making_link(call);
}

/* Only we set the tag. Copying a file of its own with its xattrs is to work all the same. */
static int judge_xattr(struct trapped_call *call)
{
    char name[PATH_MAX];
    TRY(tracee_read_text(call->thread, call->value, name));
    if (!is_our_xattr(name))
        return strcmp(name, ACL_XATTR) == 0 ? judge_acl(call)
                                            : admit(call, 0, LOSES_NOTHING, -EACCES);
    return tracker_is_own(&call->spot.node) ? faults_before(call, 0) : -EPERM;
}

/* Where rights come with the first change, a program that asks first must hear yes. */
static int judge_access(const struct trapped_call *call)
{
    const struct resolved_name *spot = &call->spot;
    const struct node *node = &spot->node;
    const bool directory = S_ISDIR(node->mode);
    const unsigned wanted = call->value & MAY_ALL;
    bool on_demand =
        spot->zone->method != METHOD_VIEW && node->uid == call->warden->who.owner.uid &&
        (spot->zone->kind == ZONE_WRITE || spot->zone->kind == ZONE_ASK
             ? directory || (S_ISREG(node->mode) && identity_can_lend(&call->warden->who, node))
             : directory && zone_is_protected(spot->zone->kind));
    return on_demand && (node->mode >> 6 & wanted) == wanted ? faults_before(call, 0)
                                                             : JUDGE_CONTINUE;
}

/* A descriptor still leads to a file whose name was removed. That file may be its own saved version
 * now, or have other names. */
static int judge_stray(struct trapped_call *call)
{
    struct resolved_name *spot = &call->spot;
    const enum operation operation = call->form->operation;
    TRY(tracker_unshare(&spot->stray));
    TRY(node_stat(spot->stray_fd, "", &spot->stray));
    if (spot->stray.links == 0)
        return JUDGE_CONTINUE;
    if (operation == OP_OPEN || operation == OP_TRUNCATE)
        return -ESTALE; /* There is no name to save its bytes under. */
    if (operation == OP_XATTR) {
        char name[PATH_MAX];
        TRY(tracee_read_text(call->thread, call->value, name));
        if (is_our_xattr(name))
            return -EPERM;
    }
    changes_add_nameless(call->thread, TAKE_FD(spot->stray_fd), &spot->stray);
    return JUDGE_CONTINUE;
}

static int judge_located(struct trapped_call *call, bool special_mode)
{
    const enum operation operation = call->form->operation;
    const bool exists = call->spot.node.mode;
    if (special_mode)
        return judge_setgid(call);
    if (call->spot.stray.mode && operation != OP_ACCESS && operation != OP_LINK &&
        tracker_knows_inode(&call->spot.stray))
        return judge_stray(call);
    const bool has_second = operation == OP_RENAME || operation == OP_LINK;
    if (!call->spot.zone && !(has_second && call->second.zone))
        return JUDGE_CONTINUE;
    const int verdict = judge_guarded(call);
    if (verdict != JUDGE_UNGUARDED)
        return verdict;
    switch (operation) {
    case OP_OPEN:
        return judge_open(call);
    case OP_CREATE:
    case OP_BIND:
        if (exists)
            return operation == OP_BIND ? -EADDRINUSE : -EEXIST;
        return judge_making(call, CHANGE_NAME | CHANGE_CREATES);
    case OP_RENAME:
        return judge_rename(call);
    case OP_LINK:
        return judge_link(call);
    case OP_ACCESS:
        return judge_access(call);
    case OP_REMOVE:
        return exists ? judge_remove(call) : -ENOENT;
    case OP_TRUNCATE:
        return exists ? admit(call, 0, LOSES_CONTENT, -EACCES) : -ENOENT;
    case OP_XATTR:
        return exists ? judge_xattr(call) : -ENOENT;
    default:
        return exists ? admit(call, 0, LOSES_NOTHING, -EPERM) : -ENOENT;
    }
}

/* The kernel would refuse a new program; we only give the user the chance to allow it. */
static int judge_exec(struct trapped_call *call)
{
    char path[PATH_MAX];
    struct trap *trap = call->trap;
    if (trap->approved[0] ||
        tracee_read_text(call->thread, call_argument(call, call->form->name.path), path) < 0)
        return JUDGE_CONTINUE;
    trap->program =
        locate_open(call->warden, (struct way){call->thread, call_start(call, call->form->name),
                                               path, .follow = true});
    if (trap->program >= 0 && program_needs_approval(trap->program, &trap->program_node) &&
        trap->program_node.mode & S_IXUSR) {
        changes_settle_all(); /* A tag that is still due would look like a change. */
        node_stat(trap->program, "", &trap->program_node);
        AUTO_FREE char *shown = read_link(AT_FDCWD, FD_NAME(trap->program));
        call->waits = shown && question_ask(call->warden, trap, "exec", shown);
    }
    close_at(&trap->program);
    return call->waits ? JUDGE_WAITS : JUDGE_CONTINUE;
}

static int judge_change(struct trapped_call *call)
{
    const struct call_form *form = call->form;
    const enum operation operation = form->operation;
    if (operation == OP_OPEN &&
        (call->flags & O_PATH ||
         !(call->flags & (O_ACCMODE | O_CREAT | O_TRUNC | ~KNOWN_OPEN_FLAGS))))
        return JUDGE_CONTINUE;

    /* Through the view a new file is the user's, so it must never be setuid or setgid. The mode is
     * in a register, where no other thread can change it, or else we make the call. */
    const bool creates =
        (operation == OP_CREATE && !form->makes_directory) ||
        (operation == OP_OPEN && call->flags & (O_CREAT | (O_TMPFILE & ~O_DIRECTORY)));
    const bool special_mode =
        (creates || operation == OP_CHMOD) && call->value & (S_ISUID | S_ISGID);
    if (special_mode && creates)
        return -EPERM;

    changes_settle_for(NULL, 0);
    if ((operation == OP_ATTRIBUTES || (operation == OP_CHMOD && !special_mode)) &&
        !call_argument(call, form->name.path) &&
        changes_extend(call->thread, (int)call_argument(call, form->name.fd)))
        return JUDGE_CONTINUE;
    const int located = call_locate(call);
    refusal_foresee(call, located);
    TRY(located);
    const int verdict = judge_located(call, special_mode);
    if (verdict < 0)
        admit_withdraw(call);
    return call->waits ? JUDGE_WAITS : verdict;
}

int judge(struct warden *warden, struct trap *trap, struct long_save *save, struct opening *ret)
{
    const struct call_form *form = call_form_of(trap->call.data.nr);
    if (!form)
        return -ENOSYS;
    CLEANUP(call_free)
    struct trapped_call call = {
        warden,     (pid_t)trap->call.pid, form,         trap->call.data.args, .trap = trap,
        .loan = -1, .second_loan = -1,     .save = save, .opening = ret};
    call.flags = (unsigned)call_argument(&call, form->flags);
    call.value = call_argument(&call, form->value);
#ifdef SYS_rmdir
    call.flags |= form->number == SYS_rmdir ? AT_REMOVEDIR : 0;
#endif
    changes_returned(call.thread);
    if (form->operation == OP_EXEC)
        return judge_exec(&call);
    if (form->operation == OP_CONFINE) {
        tracee_mark_confined(call.thread);
        return JUDGE_CONTINUE;
    }
    if (form->flags_in_memory)
        TRY(opening_read_how(&call));
    else if (form->operation == OP_OPEN && !form->flags)
        call.flags = O_WRONLY | O_CREAT | O_TRUNC;
    const int verdict = judge_change(&call);
    if (verdict < 0)
        return faults_before(&call, verdict);
    return verdict == JUDGE_CONTINUE && form->flags_in_memory ? opening_prepare(&call, ret)
                                                              : verdict;
}
