#include "warden/trap/making.h"

#include "base/error.h"
#include "base/file.h"
#include "warden/access/files.h"
#include "warden/access/ids.h"
#include "warden/look/tracee.h"
#include "warden/record/log.h"
#include "warden/record/outcome.h"
#include "warden/trap/admit.h"
#include "warden/trap/faults.h"
#include "warden/trap/opening.h"

#include <fcntl.h>
#include <limits.h>
#include <unistd.h>

enum { OWNERS_USE = S_IRUSR | S_IWUSR };

struct making {
    const struct resolved_name *spot;
    unsigned mode, umask;
};

/* By mknod, which no gate holds and no watcher takes for an open. */
static int make(void *data)
{
    const struct making *it = data;
    const int at = it->spot->directory->inside;
    WITH_UMASK(it->umask);
    return or_errno(S_ISDIR(it->mode) ? mkdirat(at, it->spot->name, it->mode & ALLPERMS)
                                      : mknodat(at, it->spot->name, it->mode, 0));
}

/* In a directory of the agent's own no group matters, which spares the stand-in's turn. */
static int make_as_agent(const struct warden *warden, struct making *making)
{
    const struct resolved_name *spot = making->spot;
    const bool is_view = zones_at(&warden->zones, spot->directory->path)->method == METHOD_VIEW;
    if (!is_view || spot->directory->node.uid != warden->who.owner.uid)
        return as_agent(make, making);
    AS_ACCOUNT;
    return make(making);
}

/* The type that the call makes, if that can hold a tag and nothing else in the call would fail. */
static unsigned type_to_make(const struct trapped_call *call)
{
    const unsigned type = call->value & S_IFMT;
    if (call->form->operation == OP_OPEN)
        return call->spot.slash || call->flags & (O_TMPFILE | ~KNOWN_OPEN_FLAGS) ||
                       tracee_may_be_full(call->thread)
                   ? 0
                   : S_IFREG;
    if (call->form->makes_directory)
        return S_IFDIR;
    const bool is_mknod = call->form->operation == OP_CREATE && call->form->value;
    return is_mknod && !call->spot.slash && (!type || type == S_IFREG) ? S_IFREG : 0;
}

/* The file exists now. Unless that changes what the open does, the kernel can go on with it. */
static int open_made(struct trapped_call *call, unsigned flags, int fd, const struct node *made)
{
    tracker_retag(fd, made, TAG_SET);
    admit_expect(call, &call->spot, (struct expected){flags, .loan = -1, .made = made});
    if (call->form->flags_in_memory || call->flags & O_EXCL ||
        (made->mode & OWNERS_USE) != OWNERS_USE)
        return opening_of_made(call, made->mode, call->opening);
    return JUDGE_CONTINUE;
}

int judge_making(struct trapped_call *call, unsigned flags)
{
    struct resolved_name *spot = &call->spot;
    const unsigned type = type_to_make(call);
    flags |= type == S_IFREG ? CHANGE_WRITES : 0;
    TRY(admit_check(call, spot, false, 0));
    TRY(admit_prepare(call, spot, flags, LOSES_NOTHING));
    OR_REFUSE(call, spot, log_flush());
    const bool is_due = type && spot_is_tracked(spot) && spot->directory->inside >= 0 &&
                        tracker_tagging(spot->path, NULL) == TAG_SET &&
                        !tracee_confines_itself(call->warden, call->thread);
    const int umask = is_due ? tracee_umask(call->thread) : -1;
    struct making making = {spot, type | (call->value & ALLPERMS), (unsigned)umask};
    /* Whatever stops us, the kernel is to say in its own way. */
    if (umask < 0 || make_as_agent(call->warden, &making) < 0) {
        admit_expect(call, spot, (struct expected){flags, .loan = -1});
        return JUDGE_CONTINUE;
    }
    struct node made = {.mode = type};
    AUTO_CLOSE int fd = reach_to_examine(spot->directory->fd, spot->name, &made);
    const bool is_there = fd >= 0 && node_stat(fd, "", &made) == 0;
    if (call->form->operation == OP_OPEN)
        return open_made(call, flags, fd, &made);
    if (!is_there) {
        admit_expect(call, spot, (struct expected){flags, .loan = -1});
        return 0;
    }
    spot->node = made;
    outcome_of_making(call->warden, spot, fd);
    changes_wake();
    return 0;
}

struct linking {
    int file;
    const struct resolved_name *to;
};

static int make_link(void *data)
{
    const struct linking *it = data;
    return or_errno(linkat(AT_FDCWD, FD_NAME(it->file), it->to->directory->inside, it->to->name,
                           AT_SYMLINK_FOLLOW));
}

int making_link(const struct trapped_call *call)
{
    char path[PATH_MAX];
    if (!(call->flags & AT_EMPTY_PATH) || call->second.directory->inside < 0 ||
        tracee_confines_itself(call->warden, call->thread))
        return JUDGE_CONTINUE;
    TRY(faults_before(call, 0));
    TRY(tracee_read_text(call->thread, call_argument(call, call->form->name.path), path));
    AUTO_CLOSE int file = locate_open(call->warden, call_way(call, false, path));
    TRY(file);
    return tracee_still_waits() ? as_agent(make_link, &(struct linking){file, &call->second})
                                : -ESRCH;
}
