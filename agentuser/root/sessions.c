#include "root/sessions.h"

#include "base/error.h"
#include "base/path.h"
#include "root/grants.h"
#include "root/loans.h"
#include "root/processes.h"
#include "root/reach.h"
#include "root/sweep.h"
#include "root/warden/warden.h"

#include <fcntl.h>
#include <unistd.h>

enum { LEAVING_MS = 200 };
static enum { ACTIVE, REST_DUE, RESTING } state;
static unsigned present;

static void forget_returned(struct live *live)
{
    while (live->returned_count > 0)
        free(live->returned[--live->returned_count].path);
}

void sessions_thawed(struct live *live)
{
    forget_returned(live);
    if (state == RESTING)
        state = REST_DUE;
}

/* What the user has changed since is theirs now, and so is every directory that holds it. */
static int lend_again(struct live *live)
{
    CLEANUP(strings_free) struct strings own = {0};
    struct map spoiled = MAP_OF(bool);
    /* The sweep met each directory before its content. */
    for (size_t i = live->returned_count; i-- > 0;) {
        const struct returned *file = &live->returned[i];
        ACTING_AS(live->owner.uid);
        AUTO_CLOSE int fd = reach(AT_FDCWD, file->path, O_PATH);
        AUTO_FREE char *parent = path_parent(file->path);
        struct node now;
        if (fd >= 0 && node_stat(fd, "", &now) == 0 && inode_key(&now) == file->inode &&
            now.mtime == file->mtime && !map_get(&spoiled, hash_text(file->path)))
            strings_add(&own, file->path);
        else
            map_put(&spoiled, hash_text(parent));
    }
    map_clear(&spoiled);
    forget_returned(live);
    return loans_resume(live, &own);
}

int session_enter(struct live *live, enum session kind)
{
    if (kind == SESSION_DIRECT && !live->plan->allow_basic)
        return fail(EPERM, "this way in is at the basic level, which the profile forbids (enter "
                           "as the owner, by su or agentuser run --context)");
    if (kind == SESSION_DIRECT && plan_needs_namespaces(live->plan))
        return fail(EPERM, "this context has rules that hold only inside it (enter it by su or "
                           "agentuser run --context)");
    const bool first_direct = kind == SESSION_DIRECT && live->direct == 0;
    live->direct += kind == SESSION_DIRECT;
    live->exposed |= kind == SESSION_DIRECT;
    int result = first_direct ? grants_wake(live, NULL) : 0;
    if (result >= 0 && (first_direct || state == RESTING))
        result = grants_make(live);
    if (result >= 0 && state == RESTING)
        result = lend_again(live);
    if (result < 0) {
        live->direct -= kind == SESSION_DIRECT;
        return result;
    }
    state = ACTIVE;
    present++;
    return 0;
}

static bool only_usher_is_left(const struct live *live)
{
    return processes_count(live->account.uid) <= 1;
}

int sessions_rest(struct live *live)
{
    bool open_files;
    if (state != REST_DUE || !only_usher_is_left(live))
        return 0;
    state = RESTING;
    TRY(warden_sync(&open_files));
    forget_returned(live);
    TRY(sweep_live(live, SWEEP_FROZEN));
    return warden_start_over();
}

int session_leave(struct live *live, enum session kind, bool now)
{
    live->direct -= kind == SESSION_DIRECT;
    if (--present == 0 && live->plan->detached)
        state = REST_DUE;
    if (!now)
        return 0;
    /* The session's own processes are on their way out. */
    for (int waited = 0; state == REST_DUE && waited < LEAVING_MS && !only_usher_is_left(live);
         waited += 5)
        usleep(5000);
    TRY(sessions_rest(live));
    return kind == SESSION_DIRECT && state != RESTING ? sweep_live(live, SWEEP_JOURNAL) : 0;
}
