#include "warden/trap/faults.h"

#include "base/error.h"
#include "base/path.h"
#include "warden/look/tracee.h"
#include "warden/trap/arguments.h"

#include <limits.h>
#include <linux/magic.h>
#include <sys/statfs.h>

/* A path's last part, and the directory that holds it. */
struct entry_way {
    struct way_end end;
    unsigned mode; /* of what is there, once it is looked up; 0 for nothing */
};

static void entry_way_free(struct entry_way *entry)
{
    way_end_free(&entry->end);
}

#define AUTO_ENTRY CLEANUP(entry_way_free)

static int read_path(const struct trapped_call *call, struct name_arguments name, bool may_be_empty,
                     char *ret)
{
    TRY(tracee_read_text(call->thread, call_argument(call, name.path), ret));
    return *ret || may_be_empty ? 0 : -ENOENT;
}

static int walk_to_parent(const struct trapped_call *call, struct name_arguments name,
                          struct entry_way *ret)
{
    char path[PATH_MAX];
    TRY(read_path(call, name, false, path));
    const struct way way = {call->thread, call_start(call, name), path, .to_parent = true};
    return way_walk(call->warden, way, &ret->end);
}

static bool is_ordinary(const struct entry_way *entry)
{
    return entry->end.name && !is_dots(entry->end.name);
}

static int look_up(struct entry_way *entry)
{
    struct node node;
    AUTO_CLOSE int fd = way_open(&entry->end);
    if (fd < 0)
        return fd == -ENOENT ? 0 : fd;
    TRY(node_stat(fd, "", &node));
    entry->mode = node.mode;
    return 0;
}

static bool clashes_with_slash(const struct entry_way *entry, unsigned mode)
{
    return entry->end.slash && !S_ISDIR(mode);
}

static uint64_t mount_of(const struct entry_way *entry)
{
    struct statx status;
    return statx(entry->end.at, "", AT_EMPTY_PATH, STATX_MNT_ID, &status) < 0 ? 0
                                                                              : status.stx_mnt_id;
}

static bool is_in_proc(const struct entry_way *entry)
{
    struct statfs system;
    return fstatfs(entry->end.at, &system) == 0 && system.f_type == PROC_SUPER_MAGIC;
}

static bool holds(const struct resolved_name *outer, const struct resolved_name *inner)
{
    return outer->zone && inner->zone && path_below(outer->path, inner->directory->path);
}

static int check_rename(const struct trapped_call *call)
{
    AUTO_ENTRY struct entry_way from = {.end.at = -1}, to = {.end.at = -1};
    const bool exchange = call->flags & RENAME_EXCHANGE, keeps = call->flags & RENAME_NOREPLACE;
    TRY(walk_to_parent(call, call->form->name, &from));
    TRY(walk_to_parent(call, call->form->second, &to));
    /* After EXDEV, mv would copy what it then cannot remove. */
    if (mount_of(&from) != mount_of(&to))
        return call->forbidden && is_ordinary(&from) ? 0 : -EXDEV;
    if (!is_ordinary(&from) || !is_ordinary(&to))
        return is_ordinary(&from) && keeps ? -EEXIST : -EBUSY;
    TRY(look_up(&from));
    if (!from.mode)
        return -ENOENT;
    TRY(look_up(&to));
    if (to.mode ? keeps : exchange)
        return to.mode ? -EEXIST : -ENOENT;
    if (clashes_with_slash(&from, from.mode) ||
        clashes_with_slash(&to, exchange ? to.mode : from.mode))
        return -ENOTDIR;
    if (holds(&call->spot, &call->second))
        return -EINVAL;
    return !holds(&call->second, &call->spot) ? 0 : exchange ? -EINVAL : -ENOTEMPTY;
}

static int check_link(const struct trapped_call *call)
{
    char path[PATH_MAX];
    AUTO_ENTRY struct entry_way from = {.end.at = -1}, to = {.end.at = -1};
    TRY(read_path(call, call->form->name, call->flags & AT_EMPTY_PATH, path));
    TRY(way_walk(call->warden, call_way(call, false, path), &from.end));
    TRY(look_up(&from));
    if (!from.mode || clashes_with_slash(&from, from.mode))
        return from.mode ? -ENOTDIR : -ENOENT;
    TRY(walk_to_parent(call, call->form->second, &to));
    if (!is_ordinary(&to))
        return -EEXIST;
    TRY(look_up(&to));
    return to.mode ? -EEXIST : to.end.slash || is_in_proc(&to) ? -ENOENT : 0;
}

static int check_removal(const struct trapped_call *call)
{
    char path[PATH_MAX];
    AUTO_ENTRY struct entry_way entry = {.end.at = -1};
    const bool directory = call->flags & AT_REMOVEDIR;
    TRY(read_path(call, call->form->name, false, path));
    if (*path_name(path) && !is_dots(path_name(path)))
        return 0;
    TRY(walk_to_parent(call, call->form->name, &entry));
    if (!is_ordinary(&entry) && !directory)
        return -EISDIR;
    if (!is_ordinary(&entry))
        return !entry.end.name ? -EBUSY : entry.end.name[1] ? -ENOTEMPTY : -EINVAL;
    TRY(look_up(&entry));
    if (!entry.mode || directory)
        return entry.mode ? 0 : -ENOENT;
    return S_ISDIR(entry.mode) ? -EISDIR : -ENOTDIR;
}

static int check_file(const struct trapped_call *call)
{
    char path[PATH_MAX];
    const struct call_form *form = call->form;
    if (call_has_no_path(call))
        return tracee_flags(call->thread, call_start(call, form->name)) & O_PATH ? -EBADF : 0;
    if (!call_argument(call, form->name.path) ||
        (form->operation == OP_OPEN && call->flags & ~KNOWN_OPEN_FLAGS))
        TRY(read_path(call, form->name, false, path));
    const struct resolved_name *spot = &call->spot;
    const unsigned mode = spot->zone ? spot->node.mode : spot->stray.mode;
    const bool needs_file = form->operation != OP_CREATE && form->operation != OP_BIND;
    return needs_file && spot->slash && mode && !S_ISDIR(mode) ? -ENOTDIR : 0;
}

static int check_paths(const struct trapped_call *call)
{
    switch (call->form->operation) {
    case OP_RENAME:
        return check_rename(call);
    case OP_LINK:
        return check_link(call);
    case OP_REMOVE:
        return check_removal(call);
    default:
        return check_file(call);
    }
}

int faults_before(const struct trapped_call *call, int verdict)
{
    const int early = arguments_check(call);
    if (early)
        return early == ARGUMENTS_ASK_NOTHING ? 0 : early;
    TRY(check_paths(call));
    return verdict;
}
