#include "history/times.h"

#include "base/error.h"
#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "base/walk.h"
#include "history/choose.h"
#include "history/content.h"
#include "history/left.h"

#include <fcntl.h>
#include <string.h>
#include <sys/statvfs.h>
#include <unistd.h>

static const char *const project_signs[] = {".git",        "Makefile",       "makefile",
                                            "GNUmakefile", "CMakeLists.txt", "meson.build",
                                            "build.ninja", "Cargo.toml",     NULL};
/* Of a directory that holds only products. */
static const char *const product_signs[] = {"CACHEDIR.TAG", "meson-private", "pyvenv.cfg",
                                            ".package-lock.json", NULL};

/* What is known of a directory, from it and those above it. */
struct ground {
    bool has_products;
    size_t project; /* the length of its project's path, or 0 */
    int64_t newest; /* for a project: the latest time of a file that stays; 0 until needed */
    struct buf makefile;
};

struct chooser {
    struct review *review;
    struct ground **grounds;
    size_t ground_count;
    struct map by_path;
};

static bool has(struct review *review, const char *directory, const char *name)
{
    AUTO_FREE char *path = path_join(directory, name);
    const struct change *change = review_find(review, path);
    return faccessat(AT_FDCWD, path, F_OK, AT_SYMLINK_NOFOLLOW) == 0 ||
           (change && change->kind && change->want->node.mode);
}

static bool has_any(struct review *review, const char *directory, const char *const *names)
{
    while (*names && !has(review, directory, *names))
        names++;
    return *names != NULL;
}

static void survey(struct review *review, const char *directory, const struct ground *above,
                   struct ground *ground)
{
    AUTO_FREE char *makefile = path_join(directory, "Makefile");
    struct node node;
    const bool is_cmake_build =
        has(review, directory, "CMakeCache.txt") && !has(review, directory, "CMakeLists.txt");
    ground->has_products =
        above->has_products || is_cmake_build || has_any(review, directory, product_signs);
    const bool starts =
        above->project ? has(review, directory, ".git") : has_any(review, directory, project_signs);
    ground->project = starts ? strlen(directory) : above->project;
    AUTO_CLOSE int fd = ground->project && node_stat(AT_FDCWD, makefile, &node) == 0
                            ? place_peek((struct place){AT_FDCWD, makefile}, &node)
                            : -1;
    buf_text(&ground->makefile, "\n");
    if (fd >= 0)
        (void)read_all(fd, 1 << 20, &ground->makefile);
}

/* Of the directory whose path is the first `length` bytes. */
static struct ground *ground_at(struct chooser *chooser, const char *path, size_t length)
{
    struct ground *const *known = map_get(&chooser->by_path, hash_bytes(0, path, length));
    if (known)
        return *known;
    static struct ground root;
    struct ground *ground = &root;
    for (size_t end = 1; end <= length; end++) {
        if (end < length && path[end] != '/')
            continue;
        struct ground **slot = map_put(&chooser->by_path, hash_bytes(0, path, end));
        if (!*slot) {
            AUTO_FREE char *directory = xmemdup(path, end);
            /* NOLINTNEXTLINE(bugprone-sizeof-expression): a list of pointers */
            *slot = *PUSH(chooser->grounds, chooser->ground_count) = xcalloc(1, sizeof **slot);
            survey(chooser->review, directory, ground, *slot);
        }
        ground = *slot;
    }
    return ground;
}

static bool is_target(const struct ground *ground, const char *name)
{
    for (const char *at = ground->makefile.data; at && (at = strstr(at + 1, name));) {
        const char *after = at + strlen(name);
        if (at[-1] == '\n' && after[strspn(after, " ")] == ':')
            return true;
    }
    return false;
}

/* With a new time, a product would look as if it had been built from the latest sources. */
static bool is_product(struct chooser *chooser, const struct change *change,
                       const struct version *version, const struct ground *ground)
{
    const char *path = change->track->path;
    char head[8] = "";
    if (ground->has_products || is_target(ground, path_name(path)) ||
        is_target(ground_at(chooser, path, ground->project), path + ground->project + 1))
        return true;
    AUTO_CLOSE int fd = content_open(chooser->review, change, version);
    return fd >= 0 && pread(fd, head, sizeof head - 1, 0) > 0 && is_compiled(head);
}

/* The first read after a change moves the access time, unless the mount says otherwise. */
static bool may_have_been_read(struct review *review, const struct change *change)
{
    const struct track *track = change->track;
    struct place place;
    struct node node;
    struct statvfs disk;
    if (change->present != change->left || (track->results > 1 && !review->history->scope.redo) ||
        cursor_seek(&review->cursor, track->path, &place) < 0 ||
        node_stat(place.dirfd, place.name, &node) < 0 || fstatvfs(place.dirfd, &disk) < 0)
        return true;
    return disk.f_flag & ST_NOATIME || node.atime > node.mtime || node.mtime > track->touched;
}

struct search {
    const struct review *review;
    int64_t newest;
};

static int note_time(const struct walk_entry *entry, void *data)
{
    struct search *search = data;
    struct node node;
    if (strcmp(entry->name, ".git") == 0 || node_stat(entry->dirfd, entry->name, &node) < 0)
        return 0;
    if (S_ISREG(node.mode) && node.mtime > search->newest) {
        const struct change *change = review_find(search->review, entry->path);
        if (!change || !change_is_due(change))
            search->newest = node.mtime;
    }
    return S_ISDIR(node.mode) ? WALK_ENTER : 0;
}

static int pass_over(const char *path, int error, void *data)
{
    (void)path, (void)error, (void)data;
    return 0;
}

/* A file that was not there has no access time. Any newer file may have been built without it. */
static bool project_has_moved_on(struct chooser *chooser, const struct change *change,
                                 const struct ground *ground)
{
    const int64_t coarse = NANOSECONDS / 100; /* A file's time can lag behind the journal's. */
    if (!ground->project)
        return false;
    struct ground *project = ground_at(chooser, change->track->path, ground->project);
    if (!project->newest) {
        AUTO_FREE char *top = xmemdup(change->track->path, ground->project);
        AUTO_CLOSE int fd = open(top, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
        struct search search = {chooser->review, 1};
        if (fd >= 0)
            (void)walk_tree(
                fd, top,
                &(struct walk){.visit = note_time, .unreadable = pass_over, .data = &search});
        project->newest = search.newest;
    }
    return project->newest > change->track->began - coarse;
}

static bool needs_new_time(struct chooser *chooser, const struct change *change)
{
    struct review *review = chooser->review;
    const char *path = change->track->path;
    /* A revert that was killed has put it back, and what it had seen of it is lost. */
    const bool is_owed = review->history->unfinished && change->selected && !change->kind &&
                         change->want && change->track->restored && !change->left->fresh;
    if (!(is_owed || change_is_due(change)) || !S_ISREG(change->want->node.mode) ||
        change->folded || (!is_owed && same_content(change->want, change->present)))
        return false;
    const struct ground *ground = ground_at(chooser, path, (size_t)(path_name(path) - path) - 1);
    const bool may_matter = is_owed || !change->present->node.mode
                                ? project_has_moved_on(chooser, change, ground)
                                : may_have_been_read(review, change);
    return may_matter && !is_product(chooser, change, change->want, ground);
}

void times_choose(struct review *review)
{
    struct chooser chooser = {review, .by_path = MAP_OF(struct ground *)};
    for (size_t i = 0; i < review->count; i++)
        review->changes[i].retime = needs_new_time(&chooser, &review->changes[i]);
    for (size_t i = 0; i < chooser.ground_count; i++) {
        buf_free(&chooser.grounds[i]->makefile);
        free(chooser.grounds[i]);
    }
    free(chooser.grounds);
    map_clear(&chooser.by_path);
}

struct renewal {
    struct change *change;
    int64_t written;
};

static int compare_latest_first(const void *a, const void *b)
{
    const struct renewal *one = a, *other = b;
    return (one->written < other->written) - (one->written > other->written);
}

static void renew(struct restorer *restorer, struct change *change, int64_t time)
{
    struct cursor *cursor = &restorer->review->cursor;
    const struct version *back = track_left(change->track);
    const char *path = change->track->path;
    struct entry entry = {ENTRY_AFTER, 0, ENTRY_UNDO | ENTRY_FRESH, path, .blob = back->offset};
    struct place place;
    /* Reading it from now on moves its access time. */
    if (cursor_seek(cursor, path, &place) == 0 &&
        node_stat(place.dirfd, place.name, &entry.node) == 0 &&
        same_inode(&entry.node, &back->node) && same_stamp(&entry.node, &back->node) &&
        place_set_times(place, &(struct node){.atime = time, .mtime = time}) == 0 &&
        cursor_look(cursor, path, true, &back->node, &entry.node) == 0)
        change->present = writer_add(&restorer->writer, entry);
}

/* If one of them was made from another after all, it was written later. Now it is the older, so it
 * is made again. */
int times_renew(struct restorer *restorer)
{
    const struct review *review = restorer->review;
    AUTO_FREE struct renewal *list = NULL;
    size_t count = 0;
    for (struct change *it = review->changes; it < review->changes + review->count; it++)
        if (it->retime && !it->problem)
            *PUSH(list, count) =
                (struct renewal){it, (it->left->node.mode ? it->left : it->want)->node.mtime};
    if (count > 1)
        qsort(list, count, sizeof *list, compare_latest_first);
    const int64_t now = time_now();
    for (size_t i = 0; i < count; i++)
        renew(restorer, list[i].change, now + (int64_t)i);
    return writer_flush(&restorer->writer);
}
