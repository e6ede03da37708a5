#include "root/warden/judge.h"

#include "base/error.h"
#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "root/acl.h"
#include "root/audit.h"
#include "root/caller.h"
#include "root/grants.h"
#include "root/places.h"
#include "root/programs.h"
#include "root/reach.h"
#include "root/warden/calls.h"
#include "root/warden/changes.h"
#include "root/warden/thread.h"
#include "root/warden/tracker.h"
#include "xattr-tools/tag.h"

#include <fcntl.h>
#include <limits.h>
#include <stddef.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <unistd.h>

struct call {
    struct live *live;
    pid_t thread;
    const struct call_form *form;
    const __u64 *arguments;
    unsigned flags;
    uint64_t value;
    struct spot spot, second;
    int loan, second_loan;
    struct trap *trap;
    bool waits;
};

static void call_free(struct call *call)
{
    int *loans[] = {&call->loan, &call->second_loan};
    for (size_t i = 0; i < COUNT(loans); i++) {
        struct file file = {.fd = *loans[i]};
        if (file.fd >= 0 && node_stat(file.fd, "", &file.node) == 0)
            hand_back(call->live, &file);
        close_at(loans[i]);
    }
    spot_free(&call->spot);
    spot_free(&call->second);
}

static uint64_t argument(const struct call *call, unsigned position)
{
    return position ? call->arguments[position - 1] : 0;
}

/* Tells the user why we refuse, as the agent only gets an errno. */
static int refuse(const struct call *call, const struct spot *spot, int error)
{
    static int64_t last_told;
    AUTO_FREE char *cause = xstrdup(failure());
    audit_limited(&call->live->account, "refuse", spot->path, cause);
    if (!last_told || time_steady() - last_told > 10 * NANOSECONDS) {
        notify(call->live->connection, "refused a change to %s: %s", spot->path, cause);
        last_told = time_steady();
    }
    return error;
}
#define OR_REFUSE(call, spot, step)                                                                \
    do {                                                                                           \
        int step_ = (step);                                                                        \
        if (step_ < 0)                                                                             \
            return refuse((call), (spot), step_);                                                  \
    } while (0)

/* A socket's address has a path only if it is a Unix one, and not abstract. */
static int read_address(const struct call *call, uint64_t address, char *ret)
{
    struct sockaddr_un name = {0};
    size_t size = (uint32_t)call->value;
    *ret = '\0';
    if (size <= offsetof(struct sockaddr_un, sun_path) || size > sizeof name)
        return 0;
    TRY(thread_read(call->live, call->thread, address, &name, size));
    if (name.sun_family == AF_UNIX)
        snprintf(ret, PATH_MAX, "%.*s", (int)sizeof name.sun_path, name.sun_path);
    return 0;
}

static int find(struct call *call, struct name_arguments name, bool follow, struct spot *ret)
{
    char path[PATH_MAX] = "";
    const int fd = name.fd ? (int)argument(call, name.fd) : AT_FDCWD;
    const uint64_t address = argument(call, name.path);
    const enum operation operation = call->form->operation;
    if (operation == OP_BIND)
        TRY(read_address(call, address, path));
    else if (address)
        TRY(thread_read_text(call->live, call->thread, address, path));
    bool itself = !address || (!*path && operation >= OP_LINK && call->flags & AT_EMPTY_PATH);
    if ((!*path && !itself) || strcmp(path, "/dev/null") == 0)
        return 0;
    /* To change an approved program, the agent must first lose the copy that covers it. */
    struct statx covered;
    if (programs_are_approved() && operation != OP_ACCESS && !itself &&
        thread_stat(call->live, call->thread, fd, path, &covered) == 0)
        program_revoke(call->live, covered.stx_mnt_id);
    int result = locate(call->live, call->thread, fd, itself ? NULL : path, follow, ret);
    /* The way may lead through a private zone that has not been scanned yet. */
    if (result == -EACCES && grants_wake(call->live, NULL) > 0)
        result = locate(call->live, call->thread, fd, itself ? NULL : path, follow, ret);
    return result;
}

static bool is_our_xattr(const char *name)
{
    return strcmp(name, TAG_XATTR) == 0 || strcmp(name, MARK_XATTR) == 0;
}

static bool is_tracked(const struct spot *spot)
{
    return spot->place && !(spot->place->flags & ZONE_UNTRACKED);
}

static bool is_agents(const struct call *call, const struct node *node)
{
    return node->uid == call->live->account.uid;
}

/* The kernel refuses all this too, but for what the user did during the run. */
static int find_objection(const struct call *call, const struct spot *spot, bool loses_name,
                          int error)
{
    const struct place *place = spot->place;
    if (place->kind == ZONE_HIDE || place->kind == ZONE_READ) {
        bool itself = loses_name && strcmp(place->path, spot->path) == 0;
        return itself ? -EBUSY : place->kind == ZONE_READ ? -EROFS : -EACCES;
    }
    if (loses_name && spot->node.mode &&
        (holds_narrower_place(call->live, spot->path) ||
         (strcmp(place->path, spot->path) == 0 && (place->mount >= 0 || S_ISDIR(spot->node.mode)))))
        return -EBUSY;
    if (zone_is_protected(place->kind) && spot->node.mode && !is_agents(call, &spot->node) &&
        !(place->kind == ZONE_ASK && trap_is_approved(call->trap, spot->path)))
        return error;
    return 0;
}

static const char *act_of(enum operation operation)
{
    static const char *const acts[] = {[OP_OPEN] = "write",
                                       [OP_TRUNCATE] = "write",
                                       [OP_REMOVE] = "delete",
                                       [OP_RENAME] = "rename",
                                       [OP_LINK] = "link"};
    return operation < COUNT(acts) && acts[operation] ? acts[operation] : "change";
}

static int check(struct call *call, const struct spot *spot, bool loses_name, int error)
{
    int objection = find_objection(call, spot, loses_name, error);
    /* A yes is carried out by a loan, so there is no use in asking about other files. */
    if (objection == error && spot->place->kind == ZONE_ASK && can_lend(call->live, &spot->node) &&
        error)
        call->waits =
            question_ask(call->live, call->trap, act_of(call->form->operation), spot->path);
    if (objection < 0 && !call->waits)
        audit_limited(&call->live->account, "refuse", spot->path,
                      objection == -EBUSY ? "held in place" : zone_kind_name(spot->place->kind));
    return objection;
}

/* In an ACL zone, gives the agent the right to change the names in a directory. */
static int grant_directory(struct call *call, struct place *place, int fd, const char *path)
{
    struct file file = {fd, path, {0}};
    if (!place_is_shown(place) || place->view)
        return 0;
    TRY(grants_wake(call->live, place));
    return node_stat(fd, "", &file.node) < 0 ? 0 : grants_update(call->live, place, &file, true);
}

static int open_up(struct call *call, const struct spot *spot)
{
    struct directory *directory = spot->directory;
    if (directory->opened_up)
        return 0;
    OR_REFUSE(call, spot,
              grant_directory(call, place_at(call->live, directory->path), directory->fd,
                              directory->path));
    directory->opened_up = node_stat(directory->fd, "", &directory->node) == 0;
    return 0;
}

/* In an ACL write zone, makes a file of the user's the agent's for the one call: no entry lets
 * anyone chmod it, and none would leave its mode as it is. Another's file gets an entry. */
static int borrow(struct call *call, const struct spot *spot, int *ret_loan)
{
    struct live *live = call->live;
    if (spot->place->view || (spot->place->kind != ZONE_WRITE && spot->place->kind != ZONE_ASK) ||
        !spot->node.mode || is_agents(call, &spot->node))
        return 0;
    AUTO_CLOSE int fd = reach(spot->directory->fd, spot->name, O_PATH);
    struct file file = {fd, spot->path, {0}};
    TRY(fd);
    TRY(node_stat(fd, "", &file.node));
    if (!can_lend(live, &file.node) || (live->basic && holds_narrower_place(live, spot->path))) {
        OR_REFUSE(call, spot, grants_update(live, spot->place, &file, true));
        return 0;
    }
    ledger_add(&live->ledger, (struct item){ITEM_LENT, spot->path, .node = file.node}, fd);
    OR_REFUSE(call, spot, ledger_commit(&live->ledger, false));
    TRY(lend(live, &file));
    *ret_loan = TAKE_FD(fd);
    return 0;
}

/* A sticky directory lets only a file's owner take its name away. */
static bool needs_loan_to_leave(const struct spot *spot)
{
    return spot->node.mode && !spot->place->view && spot->directory->node.mode & S_ISVTX;
}

enum loss { LOSES_NOTHING, LOSES_NAME, LOSES_CONTENT };

static int prepare(struct call *call, const struct spot *spot, unsigned flags, enum loss loss)
{
    if (is_tracked(spot))
        OR_REFUSE(call, spot, tracker_before(spot, flags & CHANGE_NAME));
    if (flags & CHANGE_NAME)
        TRY(open_up(call, spot));
    /* A file that is lent must have no other name, not even in the store. */
    if (is_tracked(spot) && loss != LOSES_NOTHING)
        OR_REFUSE(call, spot, tracker_save(spot, loss == LOSES_NAME && !needs_loan_to_leave(spot)));
    return 0;
}

static void expect(const struct call *call, const struct spot *spot, struct expected expected)
{
    /* What the agent may do in a directory changes when its loan is called in. */
    if (expected.loan >= 0 && S_ISDIR(spot->node.mode))
        expected.flags |= CHANGE_WAY;
    if (!is_tracked(spot))
        expected =
            (struct expected){CHANGE_UNTRACKED | (expected.flags & (CHANGE_WAY | CHANGE_NAME)),
                              .loan = expected.loan};
    if (is_tracked(spot) || expected.loan >= 0 || expected.flags & CHANGE_WAY)
        changes_add(call->thread, spot, expected);
}

/* A call on one name. */
static int admit(struct call *call, unsigned flags, enum loss loss, int error)
{
    struct spot *spot = &call->spot;
    TRY(check(call, spot, loss == LOSES_NAME, error));
    TRY(prepare(call, spot, flags, loss));
    OR_REFUSE(call, spot, tracker_flush());
    if (!(flags & CHANGE_NAME) || needs_loan_to_leave(spot))
        TRY(borrow(call, spot, &call->loan));
    expect(call, spot, (struct expected){flags, .loan = TAKE_FD(call->loan)});
    return JUDGE_CONTINUE;
}

static unsigned way_flag(const struct spot *spot)
{
    return S_ISDIR(spot->node.mode) || S_ISLNK(spot->node.mode) ? CHANGE_WAY : 0;
}

static int judge_open(struct call *call)
{
    const struct spot *spot = &call->spot;
    const unsigned flags = call->flags;
    if ((flags & O_TMPFILE) == O_TMPFILE) {
        AUTO_CLOSE int fd = reach(spot->directory->fd, spot->name, O_PATH);
        if (fd >= 0)
            OR_REFUSE(call, spot, grant_directory(call, spot->place, fd, spot->path));
        return JUDGE_CONTINUE;
    }
    if (!spot->node.mode)
        return flags & O_CREAT
                   ? admit(call, CHANGE_NAME | CHANGE_CREATES | CHANGE_WRITES, LOSES_NOTHING, 0)
                   : -ENOENT;
    if (flags & O_CREAT && flags & O_EXCL)
        return -EEXIST;
    if (S_ISREG(spot->node.mode) && flags & (O_ACCMODE | O_TRUNC))
        return admit(call, CHANGE_WRITES, LOSES_CONTENT, -EACCES);
    /* It changes nothing, as long as no other call takes the name away first. */
    changes_add(call->thread, spot, (struct expected){CHANGE_UNTRACKED, .loan = -1});
    return JUDGE_CONTINUE;
}

/* The kernel asks for the right to remove a name before it looks at the file's type. */
static int wrong_type(const struct spot *spot, int error)
{
    struct node parent;
    return node_stat(spot->directory->fd, "", &parent) == 0 && !(parent.mode & S_IWUSR) ? -EACCES
                                                                                        : error;
}

static int judge_remove(struct call *call)
{
    const struct spot *spot = &call->spot;
#ifdef SYS_rmdir
    call->flags |= call->form->number == SYS_rmdir ? AT_REMOVEDIR : 0;
#endif
    const bool directory = S_ISDIR(spot->node.mode);
    if (directory != !!(call->flags & AT_REMOVEDIR))
        return wrong_type(spot, directory ? -EISDIR : -ENOTDIR);
    TRY(admit(call, CHANGE_NAME | way_flag(spot), LOSES_NAME, -EPERM));
    /* A file with other names is never lent, so from a sticky directory only the user can take it.
     */
    if (spot->place->kind == ZONE_WRITE && needs_loan_to_leave(spot) && !directory &&
        spot->node.links > 1 && !is_agents(call, &spot->node))
        return or_errno(unlinkat(spot->directory->fd, spot->name, 0));
    return JUDGE_CONTINUE;
}

/* A file that was granted by itself lies in the directory of another zone. */
static const struct place *ground_of(const struct call *call, const struct spot *spot)
{
    return spot->place ? place_at(call->live, spot->directory->path) : NULL;
}

enum { LARGEST_REWRITE = 1 << 20 };

static bool read_regular(const struct spot *spot, struct buf *out)
{
    struct node node;
    AUTO_CLOSE int file = reach(spot->directory->fd, spot->name, O_PATH);
    if (file < 0 || node_stat(file, "", &node) < 0 || !S_ISREG(node.mode))
        return false;
    AUTO_CLOSE int fd = reach_reopen(file, O_RDONLY | O_NONBLOCK);
    return fd >= 0 && read_all(fd, LARGEST_REWRITE, out) == 0;
}

/* To rename or delete a branch, git saves its guarded config anew even if nothing in it changes. */
static bool rewrites_guarded_file(const struct call *call)
{
    const struct spot *from = &call->spot, *to = &call->second;
    if (call->flags || to->place->kind != ZONE_READ || !(to->place->flags & ZONE_GUARDED) ||
        from->place->kind != ZONE_WRITE || !tracker_is_own(&from->node) ||
        identity_of(&from->directory->node) != identity_of(&to->directory->node))
        return false;
    AUTO_BUF struct buf new = {0};
    AUTO_BUF struct buf old = {0};
    return read_regular(from, &new) && read_regular(to, &old) && new.size == old.size &&
           (new.size == 0 || memcmp(new.data, old.data, new.size) == 0);
}

/* All that such a rename would change is that its source is gone. */
static int drop_rewrite(struct call *call)
{
    TRY(admit(call, CHANGE_NAME, LOSES_NAME, -EPERM));
    return or_errno(unlinkat(call->spot.directory->fd, call->spot.name, 0));
}

static int judge_rename(struct call *call)
{
    struct spot *from = &call->spot, *to = &call->second;
    const bool exchange = call->flags & RENAME_EXCHANGE;
    if (from->place && !from->node.mode)
        return -ENOENT;
    if (from->place)
        TRY(check(call, from, true, -EPERM));
    if (to->place && to->node.mode && call->flags & RENAME_NOREPLACE)
        return -EEXIST;
    /* As between mounts, also where there are none: mv then copies and removes. */
    if (!from->place || !to->place || ground_of(call, from) != ground_of(call, to))
        return -EXDEV;
    if (rewrites_guarded_file(call))
        return drop_rewrite(call);
    TRY(check(call, to, true, -EPERM));
    if (identity_of(&from->node) == identity_of(&to->node))
        return 0; /* By the time that the kernel looked, they might be two files. */

    const unsigned flags = CHANGE_NAME | way_flag(from) | way_flag(to);
    const bool tree = is_tracked(from) && (S_ISDIR(from->node.mode) || S_ISDIR(to->node.mode));
    TRY(prepare(call, from, flags, LOSES_NOTHING));
    TRY(prepare(call, to, flags, exchange ? LOSES_NOTHING : LOSES_NAME));
    if (tree) {
        OR_REFUSE(call, from, changes_before_move(from, to));
        OR_REFUSE(call, to, exchange ? changes_before_move(to, from) : 0);
    }
    OR_REFUSE(call, from, tracker_flush());

    /* A directory that moves has its ".." written. */
    if (needs_loan_to_leave(from) || S_ISDIR(from->node.mode))
        TRY(borrow(call, from, &call->loan));
    if (needs_loan_to_leave(to) || (exchange && S_ISDIR(to->node.mode)))
        TRY(borrow(call, to, &call->second_loan));
    expect(call, from,
           (struct expected){flags, exchange ? &to->node : NULL, tree ? to : NULL,
                             TAKE_FD(call->loan)});
    expect(call, to,
           (struct expected){flags, &from->node, tree ? from : NULL, TAKE_FD(call->second_loan)});
    return JUDGE_CONTINUE;
}

static int judge_link(struct call *call)
{
    struct spot *from = &call->spot, *to = &call->second;
    if (from->place && !from->node.mode)
        return -ENOENT;
    if (to->place && to->node.mode)
        return -EEXIST;
    if (!to->place || (!from->unnamed && ground_of(call, from) != ground_of(call, to)))
        return -EXDEV;
    TRY(check(call, to, false, -EPERM));
    if (from->place) {
        TRY(check(call, from, false, -EPERM));
        /* A write through the new name changes this one too. */
        TRY(prepare(call, from, 0, LOSES_NOTHING));
    }
    TRY(prepare(call, to, CHANGE_NAME, LOSES_NOTHING));
    OR_REFUSE(call, to, tracker_flush());
    if (from->place) {
        TRY(borrow(call, from, &call->loan));
        expect(call, from, (struct expected){0, .loan = TAKE_FD(call->loan)});
    }
    /* Someone may still be writing to a file that had no name. */
    expect(
        call, to,
        (struct expected){from->place ? CHANGE_NAME : CHANGE_NAME | CHANGE_CREATES | CHANGE_WRITES,
                          from->place ? &from->node : NULL, .loan = -1});
    return JUDGE_CONTINUE;
}

/* Only we set the tag. Copying a file of its own with its xattrs is to work all the same. */
static int judge_xattr(struct call *call)
{
    char name[PATH_MAX];
    TRY(thread_read_text(call->live, call->thread, call->value, name));
    if (!is_our_xattr(name))
        return admit(call, 0, LOSES_NOTHING, -EACCES);
    return tracker_is_own(&call->spot.node) ? 0 : -EPERM;
}

/* Where rights come with the first change, a program that asks first must hear yes. */
static int judge_access(const struct call *call)
{
    const struct spot *spot = &call->spot;
    const struct node *node = &spot->node;
    const bool directory = S_ISDIR(node->mode);
    const unsigned wanted = call->value & MAY_ALL;
    bool on_demand = !spot->place->view && node->uid == call->live->owner.uid &&
                     (spot->place->kind == ZONE_WRITE || spot->place->kind == ZONE_ASK
                          ? directory || (S_ISREG(node->mode) && can_lend(call->live, node))
                          : directory && zone_is_protected(spot->place->kind));
    return on_demand && (node->mode >> 6 & wanted) == wanted ? 0 : JUDGE_CONTINUE;
}

/* The descriptor is on the agent's own mount, so the kernel still refuses what is read-only. */
static int set_special_mode_outside(const struct call *call)
{
    char path[PATH_MAX] = "";
    const struct name_arguments name = call->form->name;
    if (name.path)
        TRY(thread_read_text(call->live, call->thread, argument(call, name.path), path));
    if (name.path && !*path)
        return -ENOENT;
    const int start = name.fd ? (int)argument(call, name.fd) : AT_FDCWD;
    AUTO_CLOSE int fd = locate_open(call->live, call->thread, start, path);
    struct node node;
    TRY(fd);
    if (node_stat(fd, "", &node) < 0 || !S_ISDIR(node.mode) || !is_agents(call, &node))
        return -EPERM;
    AS_AGENT(call->live);
    return or_errno(chmod(FD_NAME(fd), call->value & ALLPERMS));
}

/* A setgid bit is harmless on a directory. But the kernel must not see the call, whose path may
 * lead to a program by then: we make it ourselves, on a descriptor, with the owner's rights. */
static int judge_special_mode(struct call *call)
{
    const struct spot *spot = &call->spot;
    if (!spot->place)
        return set_special_mode_outside(call);
    AUTO_CLOSE int fd = reach(spot->directory->fd, spot->name, O_PATH);
    struct node node;
    if (fd < 0 || node_stat(fd, "", &node) < 0 || !S_ISDIR(node.mode))
        return -EPERM;
    TRY(admit(call, 0, LOSES_NOTHING, -EPERM));
    TRY(node_stat(fd, "", &node));
    if (node.uid != (spot->place->view ? call->live->owner.uid : call->live->account.uid))
        return -EPERM;
    ACTING_AS(node.uid);
    return or_errno(chmod(FD_NAME(fd), call->value & ALLPERMS));
}

/* A descriptor still leads to a file whose name was removed. That file may be its own saved version
 * now, or have other names. */
static int judge_stray(struct call *call)
{
    struct spot *spot = &call->spot;
    const enum operation operation = call->form->operation;
    TRY(tracker_unshare(&spot->stray));
    TRY(node_stat(spot->stray_fd, "", &spot->stray));
    if (spot->stray.links == 0)
        return JUDGE_CONTINUE;
    if (operation == OP_OPEN || operation == OP_TRUNCATE)
        return -ESTALE; /* There is no name to save its bytes under. */
    if (operation == OP_XATTR) {
        char name[PATH_MAX];
        TRY(thread_read_text(call->live, call->thread, call->value, name));
        if (is_our_xattr(name))
            return -EPERM;
    }
    changes_add_nameless(call->thread, TAKE_FD(spot->stray_fd), &spot->stray);
    return JUDGE_CONTINUE;
}

static bool follows(const struct call *call)
{
    switch (call->form->operation) {
    case OP_OPEN:
        return !(call->flags & O_NOFOLLOW) && (~call->flags & (O_CREAT | O_EXCL));
    case OP_LINK:
        return call->flags & AT_SYMLINK_FOLLOW;
    default:
        return call->form->follows && !(call->flags & AT_SYMLINK_NOFOLLOW);
    }
}

static bool settle_for(const struct spot *spot, unsigned flags)
{
    return spot->place && changes_settle_for(spot, flags | (flags ? way_flag(spot) : 0));
}

/* Earlier calls on the same files must have happened before we look at them. If one of those gave a
 * name another file, the call may lead elsewhere. */
static int find_all(struct call *call)
{
    const struct call_form *form = call->form;
    const bool naming = form->operation >= OP_CREATE && form->operation <= OP_LINK;
    struct spot *spot = &call->spot, *second = &call->second;
    for (;;) {
        TRY(find(call, form->name, follows(call), spot));
        if (form->operation == OP_LINK && spot->place && !spot->node.mode)
            return -ENOENT; /* before any fault of the new name, as in the kernel */
        if (form->second.path)
            TRY(find(call, form->second, false, second));
        if (form->operation == OP_ACCESS)
            return 0;
        const bool settled = settle_for(spot, naming ? CHANGE_NAME : 0);
        if (!settle_for(second, CHANGE_NAME) && !settled)
            return 0;
        const uint64_t seen[] = {identity_of(&spot->node), identity_of(&second->node)};
        TRY(spot_look(spot));
        TRY(spot_look(second));
        if (seen[0] == identity_of(&spot->node) && seen[1] == identity_of(&second->node))
            return 0;
        spot_free(spot);
        spot_free(second);
    }
}

static int judge_located(struct call *call, bool special_mode)
{
    const enum operation operation = call->form->operation;
    const bool exists = call->spot.node.mode;
    if (special_mode)
        return judge_special_mode(call);
    if (call->spot.stray.mode && operation != OP_ACCESS && operation != OP_LINK &&
        tracker_knows_inode(&call->spot.stray))
        return judge_stray(call);
    const bool has_second = operation == OP_RENAME || operation == OP_LINK;
    if (!call->spot.place && !(has_second && call->second.place))
        return JUDGE_CONTINUE;
    switch (operation) {
    case OP_OPEN:
        return judge_open(call);
    case OP_CREATE:
    case OP_BIND:
        if (exists)
            return operation == OP_BIND ? -EADDRINUSE : -EEXIST;
        return admit(call, CHANGE_NAME | CHANGE_CREATES, LOSES_NOTHING, 0);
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
static int judge_exec(struct call *call)
{
    char path[PATH_MAX];
    struct trap *trap = call->trap;
    const int start = call->form->name.fd ? (int)argument(call, call->form->name.fd) : AT_FDCWD;
    if (trap->approved[0] ||
        thread_read_text(call->live, call->thread, argument(call, call->form->name.path), path) < 0)
        return JUDGE_CONTINUE;
    trap->program = locate_open(call->live, call->thread, start, path);
    if (trap->program >= 0 && program_needs_approval(trap->program, &trap->program_node) &&
        trap->program_node.mode & S_IXUSR) {
        changes_settle_all(); /* A tag that is still due would look like a change. */
        node_stat(trap->program, "", &trap->program_node);
        AUTO_FREE char *shown = read_link(AT_FDCWD, FD_NAME(trap->program));
        call->waits = shown && question_ask(call->live, trap, "exec", shown);
    }
    close_at(&trap->program);
    return call->waits ? JUDGE_WAITS : JUDGE_CONTINUE;
}

int judge(struct live *live, struct trap *trap)
{
    const struct call_form *form = call_form_of(trap->call.data.nr);
    if (!form)
        return -ENOSYS;
    CLEANUP(call_free)
    struct call call = {live,       (pid_t)trap->call.pid, form, trap->call.data.args, .trap = trap,
                        .loan = -1, .second_loan = -1};
    const enum operation operation = form->operation;
    call.flags = (unsigned)argument(&call, form->flags);
    call.value = argument(&call, form->value);
    if (operation == OP_OPEN && !form->flags)
        call.flags = O_WRONLY | O_CREAT | O_TRUNC;
    changes_returned(call.thread);
    if (operation == OP_EXEC)
        return judge_exec(&call);
    if (operation == OP_OPEN && call.flags & O_PATH)
        return JUDGE_CONTINUE;

    /* Through the view a new file is the user's, so it must never be setuid or setgid. The mode is
     * in a register, where no other thread can change it. */
    const bool creates =
        operation == OP_CREATE ||
        (operation == OP_OPEN && call.flags & (O_CREAT | (O_TMPFILE & ~O_DIRECTORY)));
    const bool special_mode =
        (creates || operation == OP_CHMOD) && call.value & (S_ISUID | S_ISGID);
    if (special_mode && creates)
        return -EPERM;

    changes_settle_for(NULL, 0);
    if ((operation == OP_ATTRIBUTES || (operation == OP_CHMOD && !special_mode)) &&
        !argument(&call, form->name.path) &&
        changes_extend(call.thread, (int)argument(&call, form->name.fd)))
        return JUDGE_CONTINUE;
    TRY(find_all(&call));
    int verdict = judge_located(&call, special_mode);
    return call.waits ? JUDGE_WAITS : verdict;
}
