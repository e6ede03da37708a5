#include "warden/trap/call.h"

#include "base/error.h"
#include "base/path.h"
#include "warden/grant/grants.h"
#include "warden/grant/loans.h"
#include "warden/grant/programs.h"
#include "warden/look/tracee.h"
#include "warden/record/arrivals.h"
#include "warden/record/changes.h"
#include "warden/record/tracker.h"

#include <fcntl.h>
#include <limits.h>
#include <stddef.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/un.h>

void call_free(struct trapped_call *call)
{
    loan_return(&call->loan);
    loan_return(&call->second_loan);
    spot_free(&call->spot);
    spot_free(&call->second);
}

uint64_t call_argument(const struct trapped_call *call, unsigned position)
{
    return position ? call->arguments[position - 1] : 0;
}

int call_start(const struct trapped_call *call, struct name_arguments name)
{
    return name.fd ? (int)call_argument(call, name.fd) : AT_FDCWD;
}

bool call_has_no_path(const struct trapped_call *call)
{
    const struct call_form *form = call->form;
    if (!form->name.path || call_argument(call, form->name.path))
        return !form->name.path;
    if (form->operation == OP_XATTR)
        return call->flags & AT_EMPTY_PATH;
    return form->operation == OP_ATTRIBUTES && form->number != SYS_fchownat &&
           call_start(call, form->name) != AT_FDCWD;
}

/* A socket's address has a path only if it is a Unix one, and not abstract. */
static int read_address(const struct trapped_call *call, uint64_t address, char *ret)
{
    struct sockaddr_un name = {0};
    size_t size = (uint32_t)call->value;
    *ret = '\0';
    if (size <= offsetof(struct sockaddr_un, sun_path) || size > sizeof name)
        return 0;
    TRY(tracee_read(call->thread, address, &name, size));
    if (name.sun_family == AF_UNIX)
        snprintf(ret, PATH_MAX, "%.*s", (int)sizeof name.sun_path, name.sun_path);
    return 0;
}

static bool follows(const struct trapped_call *call, const char *path)
{
    const bool slash = *path && !*path_name(path);
    switch (call->form->operation) {
    case OP_OPEN:
        return (~call->flags & (O_CREAT | O_EXCL)) && (slash || !(call->flags & O_NOFOLLOW));
    case OP_LINK:
        return slash || call->flags & AT_SYMLINK_FOLLOW;
    case OP_CREATE:
    case OP_BIND:
    case OP_REMOVE:
    case OP_RENAME:
        return false;
    default:
        return slash || (call->form->follows && !(call->flags & AT_SYMLINK_NOFOLLOW));
    }
}

struct way call_way(const struct trapped_call *call, bool is_second, const char *path)
{
    const struct call_form *form = call->form;
    return (struct way){call->thread,
                        call_start(call, is_second ? form->second : form->name),
                        path,
                        .follow = !is_second && follows(call, path),
                        .resolve = call->resolve,
                        .creates = form->operation == OP_OPEN && call->flags & O_CREAT};
}

static int find(struct trapped_call *call, struct name_arguments name, struct resolved_name *ret)
{
    char path[PATH_MAX] = "";
    const int fd = call_start(call, name);
    const uint64_t address = call_argument(call, name.path);
    const enum operation operation = call->form->operation;
    if (operation == OP_BIND)
        TRY(read_address(call, address, path));
    else if (address)
        TRY(tracee_read_text(call->thread, address, path));
    const bool may_be_empty = operation == OP_OPEN
                                  ? call->flags & ~KNOWN_OPEN_FLAGS
                                  : operation >= OP_LINK && call->flags & AT_EMPTY_PATH;
    const bool itself = !address || (!*path && may_be_empty);
    if ((!*path && !itself) || strcmp(path, "/dev/null") == 0)
        return 0;
    /* To change an approved program, the agent must first lose the copy that covers it. */
    struct statx covered;
    if (programs_are_approved() && operation != OP_ACCESS && !itself &&
        tracee_stat(call->thread, fd, path, &covered) == 0)
        program_revoke(covered.stx_mnt_id);
    const struct way way = call_way(call, ret == &call->second, path);
    int result = locate(call->warden, way, ret);
    /* The way may lead through a private zone that has not been scanned yet. */
    if (result == -EACCES && grants_wake(call->warden, NULL) > 0)
        result = locate(call->warden, way, ret);
    return result;
}

unsigned spot_way_flag(const struct resolved_name *spot)
{
    return S_ISDIR(spot->node.mode) || S_ISLNK(spot->node.mode) ? CHANGE_WAY : 0;
}

static bool settle_for(const struct resolved_name *spot, unsigned flags)
{
    const bool news = arrivals_check(spot);
    return (spot->zone && changes_settle_for(spot, flags | (flags ? spot_way_flag(spot) : 0))) ||
           news;
}

/* Earlier calls on the same files must have happened before we look at them. If one of those gave a
 * name another file, the call may lead elsewhere. */
int call_locate(struct trapped_call *call)
{
    const struct call_form *form = call->form;
    const bool naming = form->operation >= OP_CREATE && form->operation <= OP_LINK;
    struct resolved_name *spot = &call->spot, *second = &call->second;
    for (;;) {
        TRY(find(call, form->name, spot));
        if (form->operation == OP_LINK && spot->zone && !spot->node.mode)
            return -ENOENT; /* before any fault of the new name, as in the kernel */
        if (form->second.path)
            TRY(find(call, form->second, second));
        /* A directory is sure to be there: whatever could take one away was settled before. */
        if (form->operation == OP_ACCESS || (form->makes_directory && S_ISDIR(spot->node.mode)))
            return 0;
        const bool settled = settle_for(spot, naming ? CHANGE_NAME : 0);
        if (!settle_for(second, CHANGE_NAME) && !settled)
            return 0;
        const uint64_t seen[] = {node_identity(&spot->node), node_identity(&second->node)};
        TRY(spot_look(spot));
        TRY(spot_look(second));
        if (seen[0] == node_identity(&spot->node) && seen[1] == node_identity(&second->node))
            return 0;
        spot_free(spot);
        spot_free(second);
    }
}
