#include "root/loans.h"

#include "base/error.h"
#include "base/file.h"
#include "base/path.h"
#include "base/walk.h"
#include "root/grants.h"
#include "root/places.h"
#include "root/reach.h"

#include <fcntl.h>
#include <string.h>
#include <sys/xattr.h>

static int lend_path(struct live *live, const char *path, bool own, bool announced)
{
    struct place *place = place_at(live, path);
    if (!place_is_shown(place) || place->kind == ZONE_READ || strcmp(place->path, path) == 0 ||
        holds_narrower_place(live, path) || (own && live->warden && place->kind == ZONE_WRITE) ||
        place->view)
        return 0;
    TRY(grants_wake(live, place));
    ACTING_AS(live->owner.uid);
    AUTO_CLOSE int fd = path_open(place->fd, path_below(place->path, path), O_PATH);
    struct file file = {.fd = fd, .path = path};
    if (fd < 0 || node_stat(fd, "", &file.node) < 0 || !can_lend(live, &file.node))
        return 0;
    /* The agent may never touch this file, and chown would take its capabilities for good. */
    if (getxattr(FD_NAME(fd), "security.capability", NULL, 0) > 0)
        return 0;
    if (announced) {
        int result = acl_take_back(live, &file, false);
        if (result < 0 || (result = lend(live, &file)) < 0)
            return fail(result, "cannot lend %s to the agent: %m", path);
    } else {
        struct item item = {own ? ITEM_OWN : ITEM_LENT, path, place->flags, .node = file.node};
        ledger_add(&live->ledger, item, fd);
    }
    return 0;
}

static int compare_deepest_first(const void *a, const void *b)
{
    return path_compare(*(char *const *)b, *(char *const *)a);
}

static int lend_all(struct live *live, const struct strings *paths, bool own)
{
    if (paths->count == 0)
        return 0;
    /* The user may not be able to look into a directory once it is lent. */
    qsort(paths->item, paths->count, sizeof *paths->item, compare_deepest_first);
    for (size_t i = 0; i < paths->count; i++)
        TRY(lend_path(live, paths->item[i], own, false));
    TRY(ledger_commit(&live->ledger, true));
    for (size_t i = 0; i < paths->count; i++)
        TRY(lend_path(live, paths->item[i], own, true));
    return 0;
}

int loans_resume(struct live *live, const struct strings *paths)
{
    return lend_all(live, paths, true);
}

struct siblings {
    const struct live *live;
    struct strings paths;
};

static int visit_sibling(const struct walk_entry *entry, void *data)
{
    struct siblings *siblings = data;
    struct node node;
    if (place_at(siblings->live, entry->path)->kind != ZONE_WRITE ||
        node_stat(entry->dirfd, entry->name, &node) < 0)
        return 0;
    if (!S_ISDIR(node.mode))
        strings_add(&siblings->paths, entry->path);
    return S_ISDIR(node.mode) && holds_narrower_place(siblings->live, entry->path) ? WALK_ENTER : 0;
}

int loans_for_siblings(struct live *live, const struct place *place)
{
    ACTING_AS(live->owner.uid);
    struct siblings siblings = {.live = live};
    int result =
        walk_tree(place->fd, place->path,
                  &(struct walk){.visit = visit_sibling, .open = reach_plainly, .data = &siblings});
    if (result == 0)
        result = lend_all(live, &siblings.paths, false);
    strings_free(&siblings.paths);
    return result;
}
