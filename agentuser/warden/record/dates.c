#include "warden/record/dates.h"

#include "base/map.h"
#include "base/path.h"
#include "base/reach.h"
#include "base/walk.h"
#include "warden/record/names.h"

#include <dirent.h>
#include <fcntl.h>
#include <pthread.h>

/* In names. What is read at once delays the start, and each later share the tags. */
enum { AT_ONCE = 1024, SHARE = 8192, MOST_NAMES = 1 << 20 };
enum { LARGEST_DIRECTORY = 64 << 10 }; /* bytes */

struct date {
    int64_t mtime, atime;
    uint64_t names; /* the sum of their hashes */
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; /* covers `dates` */
static struct map dates = {.value_size = sizeof(struct date)};
static struct strings queue; /* widest first */
static size_t next, names_read;

static int read_name(const struct walk_entry *entry, void *data)
{
    struct date *date = data;
    date->names += hash_text(entry->name);
    names_read++;
    if (entry->type == DT_DIR)
        strings_add(&queue, entry->path);
    return 0;
}

static void read_directory(const char *path)
{
    struct node node;
    AUTO_CLOSE int fd = reach_plainly(AT_FDCWD, path, O_PATH | O_DIRECTORY);
    names_read += 8; /* A directory costs about as much. */
    if (fd < 0 || node_stat(fd, "", &node) < 0 || node.size > LARGEST_DIRECTORY)
        return;
    struct date date = {node.mtime, node.atime, 0};
    if (walk_tree(fd, path, &(struct walk){read_name, reach_plainly, .data = &date}) < 0)
        return;
    pthread_mutex_lock(&lock);
    *(struct date *)map_put(&dates, node_identity(&node)) = date;
    pthread_mutex_unlock(&lock);
}

static void read_on(size_t names)
{
    for (const size_t end = names_read + names; next < queue.count && names_read < end; next++)
        read_directory(queue.item[next]);
    if (next == queue.count || names_read >= MOST_NAMES) {
        strings_free(&queue);
        next = 0;
    }
}

void dates_begin(const struct warden *warden)
{
    strings_free(&queue);
    next = names_read = 0;
    for (size_t i = 0; warden->watch & WATCH_LETS_NEW && i < warden->zones.count; i++) {
        const struct open_zone *zone = warden->zones.item[i];
        if (zone_takes_changes(zone) && !(zone->flags & ZONE_UNTRACKED))
            strings_add(&queue, zone->path);
    }
    read_on(AT_ONCE);
}

void dates_continue(void)
{
    read_on(SHARE);
}

struct older {
    int64_t birth;
    uint64_t names;
};

static int add_if_older(const struct walk_entry *entry, void *data)
{
    struct older *older = data;
    struct node node;
    if (node_stat(entry->dirfd, entry->name, &node) == 0 && node.birth < older->birth)
        older->names += hash_text(entry->name);
    return 0;
}

void dates_recall(int fd, struct node *directory, const struct node *arrival)
{
    pthread_mutex_lock(&lock);
    const struct date *found = map_get(&dates, node_identity(directory));
    const struct date date = found ? *found : (struct date){0};
    pthread_mutex_unlock(&lock);
    /* If the user has changed it since we read it, that time is not the last before the agent's. */
    struct older older = {arrival->birth, 0};
    if (found &&
        walk_tree(fd, "", &(struct walk){add_if_older, reach_plainly, .data = &older}) == 0 &&
        older.names == date.names) {
        directory->mtime = date.mtime;
        directory->atime = date.atime;
    }
}
