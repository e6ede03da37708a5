#include "warden/trap/admit.h"

#include "base/error.h"
#include "base/text.h"
#include "format/reply.h"
#include "warden/access/files.h"
#include "warden/access/lasting.h"
#include "warden/access/monitor.h"
#include "warden/grant/grants.h"
#include "warden/grant/loans.h"
#include "warden/record/log.h"
#include "warden/record/tracker.h"
#include "warden/trap/refusals.h"

#include <fcntl.h>
#include <string.h>

int admit_refusal(const struct trapped_call *call, const struct resolved_name *spot, int error)
{
    static int64_t last_told;
    if (error == -ESHUTDOWN)
        return error;
    AUTO_FREE char *cause = xstrdup(failure());
    monitor_audit("refuse", spot->path, cause);
    refusal_note(call, REFUSED_UNSAFE, spot->path, cause);
    if (!last_told || time_steady() - last_told > 10 * NANOSECONDS) {
        notify(call->warden->connection, "refused a change to %s: %s", spot->path, cause);
        last_told = time_steady();
    }
    return error;
}

bool is_agents(const struct trapped_call *call, const struct node *node)
{
    return node->uid == call->warden->who.account.uid;
}

/* The kernel refuses all this too, but for what the user did during the run. */
static int find_objection(const struct trapped_call *call, const struct resolved_name *spot,
                          bool loses_name, int error)
{
    const struct open_zone *zone = spot->zone;
    if (zone->kind == ZONE_HIDE || zone->kind == ZONE_READ) {
        bool itself = loses_name && strcmp(zone->path, spot->path) == 0;
        return itself ? -EBUSY : zone->kind == ZONE_READ ? -EROFS : -EACCES;
    }
    if (loses_name && spot->node.mode &&
        (zones_narrower_below(&call->warden->zones, spot->path) ||
         lasting_is_busy(zone, spot->path) ||
         (strcmp(zone->path, spot->path) == 0 && (zone->mounted || S_ISDIR(spot->node.mode)))))
        return -EBUSY;
    if (zone_is_protected(zone->kind) && spot->node.mode && !is_agents(call, &spot->node) &&
        !(zone->kind == ZONE_ASK && trap_is_approved(call->trap, spot->path)))
        return error;
    return 0;
}

int admit_check(struct trapped_call *call, const struct resolved_name *spot, bool loses_name,
                int error)
{
    int objection = find_objection(call, spot, loses_name, error);
    /* A yes is carried out by a loan, so there is no use in asking about other files. */
    if (objection == error && spot->zone->kind == ZONE_ASK &&
        identity_can_lend(&call->warden->who, &spot->node) && error)
        call->waits = question_ask(call->warden, call->trap, refusal_act(call), spot->path);
    call->forbidden |= objection < 0;
    if (objection == 0 || call->waits)
        return objection;
    const bool held = objection == -EBUSY;
    monitor_audit("refuse", spot->path, held ? "held in place" : zone_kind_name(spot->zone->kind));
    /* A program that cannot link to a file copies it. */
    if (call->form->operation != OP_LINK || spot != &call->spot)
        refusal_note(call, held ? REFUSED_HELD : REFUSED_BY_ZONE, spot->path, NULL);
    return objection;
}

int admit_to_directory(struct trapped_call *call, struct open_zone *zone, int fd, const char *path)
{
    struct file file = {fd, path, {0}};
    if (!zone_is_shown(zone) || zone->method == METHOD_VIEW)
        return 0;
    TRY(grants_wake(call->warden, zone));
    return node_stat(fd, "", &file.node) < 0 ? 0 : grants_update(call->warden, zone, &file, true);
}

static int open_up(struct trapped_call *call, const struct resolved_name *spot)
{
    struct directory *directory = spot->directory;
    if (directory->opened_up)
        return 0;
    OR_REFUSE(call, spot,
              admit_to_directory(call, zones_at(&call->warden->zones, directory->path),
                                 directory->fd, directory->path));
    directory->opened_up = node_stat(directory->fd, "", &directory->node) == 0;
    return 0;
}

/* In an ACL write zone, makes a file of the user's the agent's for the one call: no entry lets
 * anyone chmod it, and none would leave its mode as it is. Another's file gets an entry. */
int admit_borrow(struct trapped_call *call, const struct resolved_name *spot, int *ret_loan)
{
    struct warden *warden = call->warden;
    if (spot->zone->method == METHOD_VIEW ||
        (spot->zone->kind != ZONE_WRITE && spot->zone->kind != ZONE_ASK) || !spot->node.mode ||
        is_agents(call, &spot->node))
        return 0;
    AUTO_CLOSE int fd = reach(spot->directory->fd, spot->name, O_PATH);
    struct file file = {fd, spot->path, {0}};
    TRY(fd);
    TRY(node_stat(fd, "", &file.node));
    if (!identity_can_lend(&warden->who, &file.node) ||
        (warden->basic && zones_narrower_below(&warden->zones, spot->path))) {
        OR_REFUSE(call, spot, grants_update(warden, spot->zone, &file, true));
        return 0;
    }
    OR_REFUSE(call, spot, loan_take(spot->path, ret_loan));
    return 0;
}

bool needs_loan_to_leave(const struct resolved_name *spot)
{
    return spot->node.mode && spot->zone->method != METHOD_VIEW &&
           spot->directory->node.mode & S_ISVTX;
}

/* At its first change, overlayfs parts a lower file from its other names and gives it a new inode
 * number, which the journal would take for another file. Setting the access time to what it is has
 * that happen now. Elsewhere, a birth time tells us that there is no need. */
static int fix_identity(struct resolved_name *spot)
{
    const struct node *node = &spot->node;
    if (!node->mode || S_ISDIR(node->mode) || node->links < 2 || node->birth)
        return 0;
    const struct timespec times[] = {{node->atime / NANOSECONDS, llabs(node->atime % NANOSECONDS)},
                                     {.tv_nsec = UTIME_OMIT}};
    if (utimensat(spot->directory->fd, spot->name, times, AT_SYMLINK_NOFOLLOW) < 0)
        return 0; /* It is someone else's. */
    return spot_look(spot);
}

int admit_prepare(struct trapped_call *call, struct resolved_name *spot, unsigned flags,
                  enum loss loss)
{
    TRY(fix_identity(spot));
    if (spot_is_tracked(spot)) {
        OR_REFUSE(call, spot, log_check_room());
        OR_REFUSE(call, spot, tracker_before(spot, flags & CHANGE_NAME));
        spot->noted = true;
    }
    if (flags & CHANGE_NAME)
        TRY(open_up(call, spot));
    /* A file that is lent must have no other name, not even in the store. */
    if (spot_is_tracked(spot) && loss != LOSES_NOTHING) {
        const int result =
            tracker_save(spot, loss == LOSES_NAME && !needs_loan_to_leave(spot), call->save);
        call->waits = result == -EINPROGRESS;
        if (result < 0)
            return call->waits ? result : admit_refusal(call, spot, result);
    }
    if (spot_is_tracked(spot) && loss == LOSES_NAME) {
        tracker_keep_link(spot);
        names_keep_apart(spot->directory->fd, spot->name, &spot->node);
    }
    return 0;
}

void admit_expect(const struct trapped_call *call, const struct resolved_name *spot,
                  struct expected expected)
{
    /* What the agent may do in a directory changes when its loan is called in. */
    if (expected.loan >= 0 && S_ISDIR(spot->node.mode))
        expected.flags |= CHANGE_WAY;
    if (!spot_is_tracked(spot))
        expected =
            (struct expected){CHANGE_UNTRACKED | (expected.flags & (CHANGE_WAY | CHANGE_NAME)),
                              .loan = expected.loan};
    if (spot_is_tracked(spot) || expected.loan >= 0 || expected.flags & CHANGE_WAY)
        changes_add(call->thread, spot, expected);
}

void admit_withdraw(const struct trapped_call *call)
{
    const struct resolved_name *spots[] = {&call->spot, &call->second};
    for (size_t i = 0; i < COUNT(spots); i++) {
        const bool tree = call->moves && (i == 0 || call->flags & RENAME_EXCHANGE);
        const unsigned flags = CHANGE_NAME | CHANGE_TREE | spot_way_flag(spots[i]);
        if (spots[i]->noted)
            admit_expect(call, spots[i],
                         (struct expected){flags, .twin = tree ? spots[!i] : NULL, .loan = -1});
    }
}

int admit(struct trapped_call *call, unsigned flags, enum loss loss, int error)
{
    struct resolved_name *spot = &call->spot;
    TRY(admit_check(call, spot, loss == LOSES_NAME, error));
    TRY(admit_prepare(call, spot, flags, loss));
    OR_REFUSE(call, spot, log_flush());
    if (!(flags & CHANGE_NAME) || needs_loan_to_leave(spot))
        TRY(admit_borrow(call, spot, &call->loan));
    admit_expect(call, spot, (struct expected){flags, .loan = TAKE_FD(call->loan)});
    return JUDGE_CONTINUE;
}
