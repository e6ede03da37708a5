#include "warden/sessions.h"

#include "base/error.h"
#include "base/map.h"
#include "base/path.h"
#include "base/reach.h"
#include "format/journal.h"
#include "warden/access/monitor.h"
#include "warden/freeze.h"
#include "warden/grant/grants.h"
#include "warden/grant/loans.h"
#include "warden/grant/table.h"
#include "warden/record/claim.h"
#include "warden/trap/traps.h"

#include <fcntl.h>
#include <unistd.h>

enum { LEAVING_MS = 200 };
static enum { ACTIVE, REST_DUE, RESTING } state;
static unsigned present;
static struct holdings returned; /* as they were last handed back */

void sessions_thawed(void)
{
    holdings_free(&returned);
    if (state == RESTING)
        state = REST_DUE;
}

/* What the user has changed since is theirs now, and so is every directory that holds it. */
static int lend_again(struct warden *warden)
{
    CLEANUP(strings_free) struct strings own = {0};
    struct map spoiled = MAP_OF(bool);
    /* The sweep met each directory before its content. */
    for (size_t i = returned.count; i-- > 0;) {
        const struct holding *file = &returned.item[i];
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
    holdings_free(&returned);
    return loans_resume(warden, &own);
}

/* Before the session can change anything, so that no report takes the journal for complete. */
static int note_unwatched(const struct warden *warden)
{
    AUTO_CLOSE int fd =
        openat(warden->store, UNWATCHED_NAME, O_WRONLY | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600);
    return fd < 0 ? fail(errno, "cannot note the session in %s: %m", warden->store_path) : 0;
}

static int expose(struct warden *warden)
{
    TRY(ASK("expose"));
    warden->exposed = true;
    const int result = table_load(warden);
    warden->exposed = result == 0;
    return result;
}

int session_enter(struct warden *warden, enum session_kind kind)
{
    if (kind == SESSION_DIRECT)
        TRY(note_unwatched(warden));
    if (kind == SESSION_DIRECT && !warden->exposed)
        TRY(expose(warden));
    const bool first_direct = kind == SESSION_DIRECT && warden->direct == 0;
    warden->direct += kind == SESSION_DIRECT;
    int result = first_direct ? grants_wake(warden, NULL) : 0;
    if (result >= 0 && (first_direct || state == RESTING))
        result = zones_grant(warden);
    if (result >= 0 && state == RESTING)
        result = lend_again(warden);
    if (result < 0) {
        warden->direct -= kind == SESSION_DIRECT;
        return result;
    }
    state = ACTIVE;
    present++;
    return 0;
}

int sessions_rest(struct warden *warden)
{
    bool open_files;
    if (state != REST_DUE || !only_usher_is_left(warden))
        return 0;
    state = RESTING;
    TRY(traps_sync(&open_files));
    holdings_free(&returned);
    TRY(claim_and_return(warden, CLAIM_RETURN, &returned));
    return traps_start_over();
}

int session_leave(struct warden *warden, enum session_kind kind, bool now)
{
    warden->direct -= kind == SESSION_DIRECT;
    if (--present == 0 && warden->plan->detached)
        state = REST_DUE;
    if (!now)
        return 0;
    /* The session's own processes are on their way out. */
    for (int waited = 0; state == REST_DUE && waited < LEAVING_MS && !only_usher_is_left(warden);
         waited += 5)
        usleep(5000);
    TRY(sessions_rest(warden));
    return kind == SESSION_DIRECT && state != RESTING ? claim_files(warden, CLAIM_JOURNAL, NULL)
                                                      : 0;
}
