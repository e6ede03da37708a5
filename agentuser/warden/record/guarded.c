#include "warden/record/guarded.h"

#include "base/file.h"
#include "base/map.h"
#include "base/path.h"
#include "guard/routes.h"
#include "guard/waiting.h"
#include "warden/record/names.h"

#include <fcntl.h>
#include <string.h>

enum { MOST_PLACES = 4096 };

static struct warden *warden;
static struct guards guards;
static struct strings listed;                          /* the record's paths */
static struct map met = {.value_size = sizeof(bool)};  /* directories, by path */
static struct map told = {.value_size = sizeof(bool)}; /* exposed paths */
static struct map ours = {.value_size = sizeof(bool)}; /* harmless files, by stamp_of */
static bool paused;

static void add_places(const struct strings *places)
{
    for (size_t i = 0; i < places->count && guards.places.count < MOST_PLACES; i++)
        if (!guards_match(&guards, places->item[i], 0, S_IFREG))
            guards_add(&guards, places->item[i]);
}

void guarded_load(struct warden *context)
{
    AUTO_BUF struct buf text = {0};
    warden = context;
    if (read_file(warden->store, RECORD_NAME, PLAN_BYTES, &text) < 0)
        return;
    guards_free(&guards);
    strings_free(&listed);
    map_clear(&met);
    struct record_reader reader = record_reader(&text, false);
    struct record record;
    const char *rule;
    for (int got; (got = record_next(&reader, &record)) != 0;) {
        if (got < 0 || !record_is(&record, "guarded") || record_get(&record, 0, "s", &rule) < 0)
            continue;
        if (*rule == '/')
            strings_add(&listed, rule);
        else
            guards_add(&guards, rule);
    }
    add_places(&listed);
}

const struct guards *guarded_rules(void)
{
    return &guards;
}

static struct open_zone *zone_but_guard(const char *path)
{
    struct open_zone *zone = zones_at(&warden->zones, path);
    const bool is_guard = zone && zone->kind == ZONE_READ && zone->flags & ZONE_GUARDED;
    return is_guard ? zones_around(&warden->zones, zone->path) : zone;
}

struct open_zone *guarded_ground(const char *path)
{
    struct open_zone *zone = warden ? zone_but_guard(path) : NULL;
    return zone && zone->kind == ZONE_WRITE && !(zone->flags & ZONE_UNTRACKED) ? zone : NULL;
}

bool guarded_is_opened(const char *path)
{
    const struct open_zone *zone = guarded_ground(path);
    return zone && strcmp(zone->path, path) == 0;
}

static void follow_repository(const char *top)
{
    struct node node;
    AUTO_FREE char *dot_git = path_join(top, ".git");
    if (node_stat(AT_FDCWD, dot_git, &node) < 0 || !node.mode)
        return;
    AUTO_SNAPSHOT struct snapshot pointer = {0};
    (void)snapshot_read(AT_FDCWD, dot_git, &pointer);
    AUTO_FREE char *config = guard_pointed_config(dot_git, &pointer);
    AUTO_FREE char *git_dir = config ? path_parent(config) : xstrdup(dot_git);
    if (strstr(git_dir, "/worktrees/"))
        *strstr(git_dir, "/worktrees/") = '\0';
    AUTO_ROUTES struct routes routes = {warden->who.owner.home ? warden->who.owner.home : "/",
                                        .top = top};
    routes_of_config(&routes, git_dir, "config");
    routes_of_hooks(&routes, git_dir, "hooks");
    add_places(&routes.places);
    add_places(&routes.links);
}

/* A start does not look for nested repositories. We meet each before the first change in it. */
static void meet_directories(const char *path)
{
    size_t size = (size_t)(path_name(path) - path);
    while (size > 1 && !TAKE(*(bool *)map_put(&met, hash_bytes(0, path, size)), true)) {
        AUTO_FREE char *directory = xmemdup(path, size - 1);
        const struct open_zone *zone = zones_at(&warden->zones, directory);
        if (!zone || strcmp(zone->path, directory) == 0)
            return;
        follow_repository(directory);
        size = (size_t)(path_name(directory) - directory);
    }
}

enum guard guarded_as(const char *path, unsigned mode)
{
    if (!guards.in_git.count && !guards.names.count && !guards.places.count)
        return GUARD_NONE;
    meet_directories(path);
    const struct open_zone *zone = zone_but_guard(path);
    return guards_match(&guards, path, zone ? strlen(zone->path) : 0, mode);
}

static uint64_t stamp_of(const struct node *node)
{
    const int64_t facts[] = {node->mode, node->size, node->mtime};
    return hash_bytes(node_identity(node), facts, sizeof facts);
}

void guarded_hear(const struct entry *entry)
{
    const char *path = entry->path;
    if (!warden || (entry->kind != ENTRY_AFTER && entry->kind != ENTRY_FOUND) ||
        entry->flags & ENTRY_NAMELESS || S_ISDIR(entry->node.mode))
        return;
    if (paused) {
        if (entry->node.mode)
            map_put(&ours, stamp_of(&entry->node));
        return;
    }
    meet_directories(path);
    if (!guards_match(&guards, path, 0, entry->node.mode ? entry->node.mode : S_IFLNK) ||
        map_get(&ours, stamp_of(&entry->node)))
        return;
    /* What the user has opened by name is still worth a word. */
    const struct open_zone *zone = zone_but_guard(path);
    const bool counts = guarded_as(path, S_IFLNK) || (zone && strings_has(&listed, zone->path));
    if (counts && !TAKE(*(bool *)map_put(&told, hash_text(path)), true))
        exposed_add(warden->store, path);
}

bool guarded_pause(void)
{
    return TAKE(paused, true);
}

void guarded_resume(const bool *was)
{
    paused = *was;
}
