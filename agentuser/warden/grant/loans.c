#include "warden/grant/loans.h"

#include "base/error.h"
#include "base/path.h"
#include "base/walk.h"
#include "warden/access/files.h"
#include "warden/access/monitor.h"
#include "warden/grant/grants.h"

#include <string.h>

int loan_take(const char *path, int *ret)
{
    AUTO_BUF struct buf list = {0};
    record_add(&list, "lend", "s", path);
    const int count = ASK("lend", LOAN_CALL, .list = &list, .opened = ret);
    if (count <= 0)
        close_at(ret);
    return count < 0 ? count : 0;
}

void loan_return(int *loan)
{
    if (*loan >= 0)
        ASK("return", WITH_FD(*loan));
    close_at(loan);
}

static bool needs_loan(const struct warden *warden, const struct open_zone *zone, const char *path,
                       enum loan loan)
{
    if (!zone_takes_files(zone) || strcmp(zone->path, path) == 0 ||
        zones_narrower_below(&warden->zones, path))
        return false;
    /* There we lend each file when it is needed. */
    return !(loan == LOAN_OWN && warden->watched && zone->kind == ZONE_WRITE);
}

static int compare_deepest_first(const void *a, const void *b)
{
    return path_compare(*(char *const *)b, *(char *const *)a);
}

static int lend_all(struct warden *warden, const struct strings *paths, enum loan loan)
{
    AUTO_BUF struct buf list = {0};
    /* The user may not be able to look into a directory once it is lent. */
    if (paths->count > 1)
        qsort(paths->item, paths->count, sizeof *paths->item, compare_deepest_first);
    for (size_t i = 0; i < paths->count; i++) {
        struct open_zone *zone = zones_at(&warden->zones, paths->item[i]);
        if (!needs_loan(warden, zone, paths->item[i], loan))
            continue;
        TRY(grants_wake(warden, zone));
        record_add(&list, "lend", "s", paths->item[i]);
    }
    if (list.size)
        TRY(ASK("lend", loan, .list = &list));
    return 0;
}

int loans_resume(struct warden *warden, const struct strings *paths)
{
    return lend_all(warden, paths, LOAN_OWN);
}

struct siblings {
    const struct warden *warden;
    struct strings paths;
};

static int visit_sibling(const struct walk_entry *entry, void *data)
{
    struct siblings *siblings = data;
    struct node node;
    if (zones_at(&siblings->warden->zones, entry->path)->kind != ZONE_WRITE ||
        node_stat(entry->dirfd, entry->name, &node) < 0)
        return 0;
    if (!S_ISDIR(node.mode))
        strings_add(&siblings->paths, entry->path);
    return S_ISDIR(node.mode) && zones_narrower_below(&siblings->warden->zones, entry->path)
               ? WALK_ENTER
               : 0;
}

/* With no mounts, a sticky parent is what keeps a guarded file in place. The files beside it must
 * then be the agent's, or it could not replace them, as git does its index. */
static int lend_siblings(struct warden *warden, const struct open_zone *zone)
{
    struct siblings siblings = {.warden = warden};
    int result =
        walk_tree(zone->fd, zone->path,
                  &(struct walk){.visit = visit_sibling, .open = reach_plainly, .data = &siblings});
    if (result == 0)
        result = lend_all(warden, &siblings.paths, LOAN_RUN);
    strings_free(&siblings.paths);
    return result;
}

int zones_grant(struct warden *warden)
{
    const bool is_unseen = warden->exposed && (!warden->watched || warden->direct);
    /* Narrower zones come first, so that no step opens the way to one that is not closed yet. */
    for (size_t i = warden->zones.count; i-- > 0;) {
        const struct open_zone *zone = warden->zones.item[i];
        TRY(grants_scan(warden, zone));
        if (is_unseen && zone_takes_files(zone) && zone->kind == ZONE_WRITE &&
            zones_narrower_below(&warden->zones, zone->path))
            TRY(lend_siblings(warden, zone));
    }
    return 0;
}
