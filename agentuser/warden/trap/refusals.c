#include "warden/trap/refusals.h"

#include "base/error.h"
#include "base/path.h"
#include "warden/look/tracee.h"
#include "warden/record/refusals.h"

#include <fcntl.h>
#include <limits.h>
#include <sys/statfs.h>
#include <sys/statvfs.h>

const char *refusal_act(const struct trapped_call *call)
{
    static const char *const acts[] = {[OP_OPEN] = "write",
                                       [OP_TRUNCATE] = "write",
                                       [OP_REMOVE] = "delete",
                                       [OP_RENAME] = "rename",
                                       [OP_LINK] = "link"};
    const enum operation operation = call->form->operation;
    return operation < COUNT(acts) && acts[operation] ? acts[operation] : "change";
}

void refusal_note(const struct trapped_call *call, enum refusal_kind kind, const char *path,
                  const char *cause)
{
    const bool makes = call->form->operation == OP_CREATE || call->form->operation == OP_BIND;
    refusals_add(call->warden, kind, makes ? "create" : refusal_act(call), path, cause);
}

/* A way through a hidden directory ends early, so the path is known only as it was given. */
static void foresee_hidden(const struct trapped_call *call)
{
    char path[PATH_MAX];
    if (call->form->operation != OP_OPEN ||
        tracee_read_text(call->thread, call_argument(call, call->form->name.path), path) < 0 ||
        !path_is_clean(path))
        return;
    const struct open_zone *zone = zones_at(&call->warden->zones, path);
    if (zone && zone->kind == ZONE_HIDE)
        refusal_note(call, REFUSED_BY_ZONE, path, NULL);
}

static void foresee_read_only(const struct trapped_call *call, const struct resolved_name *spot)
{
    struct statfs system;
    struct node node;
    const enum operation operation = call->form->operation;
    if (!spot->outside || fstatfs(spot->directory->inside, &system) < 0)
        return;
    AUTO_FREE char *path = path_join(spot->directory->path, spot->outside);
    if (!(system.f_flags & ST_RDONLY)) {
        refusals_withdraw(call->warden, path);
        return;
    }
    if (node_stat(spot->directory->inside, spot->outside, &node) < 0)
        return;
    /* Such a call would fail anyway, as in mkdir -p and rm -f, or needs no writable mount. */
    const bool idle = operation == OP_CREATE || operation == OP_BIND ? node.mode
                      : operation == OP_OPEN
                          ? (node.mode ? !S_ISREG(node.mode) : !(call->flags & O_CREAT))
                          : !node.mode && spot == &call->spot;
    if (!idle)
        refusal_note(call, REFUSED_BY_ZONE, path, NULL);
}

void refusal_foresee(const struct trapped_call *call, int located)
{
    if (located == -ENOENT)
        foresee_hidden(call);
    if (located < 0 || call->form->operation == OP_ACCESS)
        return;
    if (call->form->operation != OP_LINK)
        foresee_read_only(call, &call->spot);
    /* Where only one end is outside, the program is told to copy instead. */
    if (!call->spot.zone)
        foresee_read_only(call, &call->second);
}
