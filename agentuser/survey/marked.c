#include "survey/marked.h"

#include "base/error.h"
#include "base/file.h"
#include "base/path.h"
#include "policy/zones.h"
#include "store/store.h"
#include "survey/disk.h"

#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

#define MARKED_FORMAT "agentuser-marked"
#define MARKED_NAME "marked"

/* The list is held as a plan, with the flag that each zone calls for. */
static int load(const char *state, struct plan *ret)
{
    AUTO_FREE char *file = path_join(state, MARKED_NAME);
    AUTO_BUF struct buf text = {0};
    int result = read_file(AT_FDCWD, file, PLAN_BYTES, &text);
    if (result == -ENOENT || result == -ENOTDIR)
        return 0;
    if (result < 0)
        return fail(result, "cannot read %s: %m", file);
    struct record_reader reader = record_reader(&text, false);
    if (record_header(&reader, MARKED_FORMAT, 1) < 0)
        return fail(EBADMSG, "cannot read %s: %s", file, failure());
    struct record record;
    for (int got; (got = record_next(&reader, &record)) != 0;) {
        const char *path;
        int whole;
        if (got < 0 || record_get(&record, 0, "si", &path, &whole) < 0 || !path_is_clean(path))
            return fail(EBADMSG, "cannot read %s: line %zu is damaged (mend or remove that line)",
                        file, reader.line);
        plan_set_zone(ret, ZONE_WRITE, path, whole ? ZONE_SENSITIVE : ZONE_WATCHED, "");
    }
    return 0;
}

static int save(const char *state, const struct plan *list, const char *dropped)
{
    AUTO_BUF struct buf text = {0};
    record_add(&text, MARKED_FORMAT, "i", 1);
    for (size_t i = 0; i < list->zone_count; i++)
        if (!dropped || !path_below(dropped, list->zones[i].path))
            record_add(&text, "zone", "si", list->zones[i].path,
                       list->zones[i].flags == ZONE_SENSITIVE);
    return store_replace_file(state, MARKED_NAME, &text);
}

static void add_writable(const struct plan *plan, struct plan *list)
{
    for (size_t i = 0; i < plan->zone_count; i++) {
        const struct zone *zone = &plan->zones[i], *known = plan_zone_at(list, zone->path);
        const bool whole = !plan->undo || zone->flags & ZONE_UNTRACKED;
        if (zone_lets_create(zone) && (!known || (whole && known->flags != ZONE_SENSITIVE)))
            plan_set_zone(list, ZONE_WRITE, zone->path, whole ? ZONE_SENSITIVE : ZONE_WATCHED, "");
    }
}

static int update(const struct plan *added, const char *dropped)
{
    AUTO_FREE char *state = NULL;
    AUTO_PLAN struct plan list = {0};
    TRY(store_state_path(&state));
    AUTO_CLOSE int lock = or_errno(open(state, O_RDONLY | O_DIRECTORY | O_CLOEXEC));
    if (lock == -ENOENT && !added)
        return 0;
    int result = lock < 0 ? lock : or_errno(flock(lock, LOCK_EX));
    if (result < 0)
        return fail(result, "cannot lock %s: %m", state);
    TRY(load(state, &list));
    if (added)
        add_writable(added, &list);
    return list.zone_count ? save(state, &list, dropped) : 0;
}

int marked_add(const struct plan *plan)
{
    return update(plan, NULL);
}

int marked_forget(const char *path)
{
    return update(NULL, path);
}

int marked_watch(struct plan *plan, struct strings *notices)
{
    AUTO_FREE char *state = NULL;
    AUTO_PLAN struct plan list = {0};
    TRY(store_state_path(&state));
    TRY(load(state, &list));
    for (size_t i = 0; i < list.zone_count; i++) {
        const struct zone *zone = &list.zones[i];
        AUTO_FOUND struct found found = disk_find("/", zone->path);
        if (found.error || !zones_flag(plan, found.path, zone->flags, BUILT_IN "marked files"))
            continue;
        AUTO_FREE char *notice =
            xprintf("%s may hold marked files: reading one narrows the network (to lift that: "
                    "agentuser-tag clear --mark %s)",
                    zone->path, zone->path);
        strings_add(notices, notice);
    }
    return 0;
}
