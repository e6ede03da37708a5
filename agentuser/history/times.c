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

/* Those of make's own rules that give a source. */
static const char built_in_rules[] = "%.c: %.y;\n%.c: %.l;\n";

/* One target of a rule in a Makefile, as it is written there. */
struct make_rule {
    char *target, *needs;
    bool has_recipe;
};

/* What is known of a directory, from it and those above it. */
struct ground {
    bool has_products;
    size_t project; /* the length of its project's path, or 0 */
    int64_t newest; /* for a project: the latest time of a file that stays; 0 until needed */
    struct make_rule *rules;
    size_t rule_count;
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

static void add_rules(struct ground *ground, char *line, bool recipe_follows)
{
    char *colon = line + strcspn(line, ":=#");
    if (*line == '\t' || *colon != ':')
        return;
    char *needs = colon + strspn(colon, ":");
    if (needs[strcspn(needs, "=;#")] == '=')
        return;
    const bool has_recipe = recipe_follows || needs[strcspn(needs, ";#")] == ';';
    *colon = needs[strcspn(needs, "|;#")] = '\0';
    for (const char *target; (target = strsep(&line, " \t"));)
        if (*target)
            *PUSH(ground->rules, ground->rule_count) =
                (struct make_rule){xstrdup(target), xstrdup(needs), has_recipe};
}

static void read_rules(struct ground *ground, const char *directory)
{
    AUTO_FREE char *path = path_join(directory, "Makefile");
    AUTO_BUF struct buf text = {0};
    struct node node;
    AUTO_CLOSE int fd = node_stat(AT_FDCWD, path, &node) == 0
                            ? dir_entry_peek((struct dir_entry){AT_FDCWD, path}, &node)
                            : -1;
    if (fd < 0)
        return;
    buf_text(&text, built_in_rules);
    (void)read_all(fd, 1 << 20, &text);
    for (char *at = text.data; (at = strstr(at, "\\\n"));)
        at[0] = at[1] = ' ';
    for (char *rest = text.data; rest;) {
        char *line = strsep(&rest, "\n");
        add_rules(ground, line, rest && *rest == '\t');
    }
}

static void survey(struct review *review, const char *directory, const struct ground *above,
                   struct ground *ground)
{
    const bool is_cmake_build =
        has(review, directory, "CMakeCache.txt") && !has(review, directory, "CMakeLists.txt");
    ground->has_products =
        above->has_products || is_cmake_build || has_any(review, directory, product_signs);
    const bool starts =
        above->project ? has(review, directory, ".git") : has_any(review, directory, project_signs);
    ground->project = starts ? strlen(directory) : above->project;
    if (ground->project)
        read_rules(ground, directory);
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

/* What the target's % stands for, which is empty if it has none; NULL if the name is another. */
static char *stem_of(const char *target, const char *name)
{
    const char *wild = strchr(target, '%');
    if (!wild)
        return strcmp(target, name) == 0 ? xstrdup("") : NULL;
    const size_t head = (size_t)(wild - target), tail = strlen(wild + 1), length = strlen(name);
    const bool matches = length > head + tail && strncmp(target, name, head) == 0 &&
                         strcmp(wild + 1, name + length - tail) == 0;
    return matches ? xmemdup(name + head, length - head - tail) : NULL;
}

/* The time that a file has after the revert, unless it gets a new one. INT64_MAX if it has none. */
static int64_t time_after(const struct review *review, const char *path)
{
    const struct change *change = review_find(review, path);
    struct stat status;
    if (change && change_is_due(change))
        return change->want->node.mode ? change->want->node.mtime : INT64_MAX;
    return stat(path, &status) == 0 ? status.st_mtim.tv_sec * NANOSECONDS + status.st_mtim.tv_nsec
                                    : INT64_MAX;
}

/* The latest time of what a rule needs, which is INT64_MAX if a name is a variable or no file. 0
 * for a pattern that does not apply. */
static int64_t newest_need(const struct review *review, const char *directory,
                           const struct make_rule *rule, const char *stem)
{
    AUTO_FREE char *words = xstrdup(rule->needs);
    bool applies = !*stem;
    int64_t newest = 1;
    for (char *rest = words, *word; (word = strsep(&rest, " \t"));) {
        if (!*word)
            continue;
        char *wild = *stem ? strchr(word, '%') : NULL;
        if (wild)
            *wild++ = '\0';
        AUTO_FREE char *name = xprintf("%s%s%s", word, wild ? stem : "", wild ? wild : "");
        AUTO_FREE char *path = *name == '/' ? xstrdup(name) : path_join(directory, name);
        const int64_t time = time_after(review, path);
        applies |= wild && time != INT64_MAX;
        newest = time > newest ? time : newest;
    }
    return applies ? newest : 0;
}

/* Whether the Makefile in the first `length` bytes of the path may have to make it again. A target
 * that is known to be current is like a source: the agent may have edited it. */
static bool may_be_stale(struct chooser *chooser, const struct change *change, size_t length)
{
    const char *path = change->track->path;
    const struct ground *ground = ground_at(chooser, path, length);
    AUTO_FREE char *directory = xmemdup(path, length);
    bool is_made = false, is_behind = false;
    for (size_t i = 0; i < ground->rule_count; i++) {
        const struct make_rule *rule = &ground->rules[i];
        AUTO_FREE char *stem = stem_of(rule->target, path + length + 1);
        const int64_t newest = stem ? newest_need(chooser->review, directory, rule, stem) : 0;
        is_made |= newest && rule->has_recipe;
        is_behind |= newest > change->want->node.mtime;
    }
    return is_made && is_behind;
}

/* With a new time, a product would look as if it had been built from the latest sources. */
static bool is_product(struct chooser *chooser, const struct change *change,
                       const struct ground *ground)
{
    const char *path = change->track->path;
    const size_t directory = (size_t)(path_name(path) - path) - 1;
    char head[8] = "";
    if (ground->has_products || may_be_stale(chooser, change, directory) ||
        (ground->project < directory && may_be_stale(chooser, change, ground->project)))
        return true;
    AUTO_CLOSE int fd = content_open(chooser->review, change, change->want);
    return fd >= 0 && pread(fd, head, sizeof head - 1, 0) > 0 && is_compiled(head);
}

/* The first read after a change moves the access time, unless the mount says otherwise. */
static bool may_have_been_read(struct review *review, const struct change *change)
{
    const struct track *track = change->track;
    struct dir_entry place;
    struct node node;
    struct statvfs disk;
    if (change->present != change->left || (track->results > 1 && !review->history->scope.redo) ||
        cursor_seek(&review->cursor, track->path, &place) < 0 ||
        node_stat(place.dirfd, place.name, &node) < 0 || fstatvfs(place.dirfd, &disk) < 0)
        return true;
    return disk.f_flag & ST_NOATIME || node.atime > node.mtime || node.mtime > track->touched;
}

struct product_search {
    const struct review *review;
    int64_t newest;
};

static int note_time(const struct walk_entry *entry, void *data)
{
    struct product_search *search = data;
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
    if (!ground->project)
        return false;
    struct ground *project = ground_at(chooser, change->track->path, ground->project);
    if (!project->newest) {
        AUTO_FREE char *top = xmemdup(change->track->path, ground->project);
        AUTO_CLOSE int fd = open(top, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
        struct product_search search = {chooser->review, 1};
        if (fd >= 0)
            (void)walk_tree(
                fd, top,
                &(struct walk){.visit = note_time, .unreadable = pass_over, .data = &search});
        project->newest = search.newest;
    }
    return project->newest > change->track->began - FILE_CLOCK_LAG;
}

static bool needs_new_time(struct chooser *chooser, const struct change *change)
{
    struct review *review = chooser->review;
    const char *path = change->track->path;
    if (!change->want || change->want->bytes) /* What a merge writes is new anyway. */
        return false;
    /* A revert that was killed has put it back, and what it had seen of it is lost. */
    const bool is_owed = review->history->unfinished && change->selected && !change->kind &&
                         change->track->restored && !change->left->fresh;
    if (!(is_owed || change_is_due(change)) || !S_ISREG(change->want->node.mode) ||
        change->folded || (!is_owed && same_content(change->want, change->present)))
        return false;
    const struct ground *ground = ground_at(chooser, path, (size_t)(path_name(path) - path) - 1);
    const bool may_matter = is_owed || !change->present->node.mode
                                ? project_has_moved_on(chooser, change, ground)
                                : may_have_been_read(review, change);
    return may_matter && !is_product(chooser, change, ground);
}

static void ground_free(struct ground *ground)
{
    for (size_t i = 0; i < ground->rule_count; i++) {
        free(ground->rules[i].target);
        free(ground->rules[i].needs);
    }
    free(ground->rules);
    free(ground);
}

void times_choose(struct review *review)
{
    struct chooser chooser = {review, .by_path = MAP_OF(struct ground *)};
    for (size_t i = 0; i < review->count; i++)
        review->changes[i].retime = needs_new_time(&chooser, &review->changes[i]);
    for (size_t i = 0; i < chooser.ground_count; i++)
        ground_free(chooser.grounds[i]);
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
    struct dir_entry place;
    /* Reading it from now on moves its access time. */
    if (cursor_seek(cursor, path, &place) == 0 &&
        node_stat(place.dirfd, place.name, &entry.node) == 0 &&
        same_inode(&entry.node, &back->node) && same_stamp(&entry.node, &back->node) &&
        dir_entry_set_times(place, &(struct node){.atime = time, .mtime = time}) == 0 &&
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
