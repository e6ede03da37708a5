#include "history/databases.h"

#include "base/error.h"
#include "base/path.h"
#include "base/walk.h"
#include "history/writers.h"

#include <dirent.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

struct database_search {
    struct review *review;
    struct databases *found;
    struct map seen; /* directories, and stems with their formats */
};

static bool is_first_sight(struct database_search *search, uint64_t key)
{
    bool *seen = map_put(&search->seen, key);
    return !TAKE(*seen, true);
}

static const char *keep_text(struct review *review, const char *text)
{
    return pool_copy(&review->history->index.pool, text, strlen(text));
}

static bool has_magic(const struct format *format, struct dir_entry place)
{
    char bytes[32];
    struct node node;
    if (node_stat(place.dirfd, place.name, &node) < 0 || !S_ISREG(node.mode))
        return false;
    if (!node.size) /* until its first transaction ends */
        return !format->marker;
    const size_t size = strlen(format->magic);
    AUTO_CLOSE int fd = open_unnoticed(place, O_RDONLY);
    return fd >= 0 && pread(fd, bytes, size, (off_t)format->magic_offset) == (ssize_t)size &&
           memcmp(bytes, format->magic, size) == 0;
}

static bool path_has_magic(struct review *review, const struct format *format, const char *path)
{
    struct dir_entry place;
    return cursor_seek(&review->cursor, path, &place) == 0 && has_magic(format, place);
}

/* Whether the file is such a database's, or will be after a revert. */
static bool is_head(struct review *review, const struct format *format, const char *path)
{
    const struct change *change = review_find(review, path);
    struct blob blob;
    if (!format->magic || path_has_magic(review, format, path))
        return true;
    if (!change || !change->want)
        return false;
    if (change->to && path_has_magic(review, format, change->to->track->path))
        return true;
    return saved_versions_find(&review->versions, change->want, &blob) &&
           has_magic(format, BLOB_ENTRY(&review->versions, &blob));
}

static void add_database(struct database_search *search, const struct format *format,
                         const char *stem)
{
    AUTO_FREE char *head = xprintf("%s%s", stem, format->marker ? format->marker : "");
    if (!is_first_sight(search, hash_bytes(1 + (uint64_t)(format - formats), stem, strlen(stem))) ||
        !is_head(search->review, format, head))
        return;
    struct database *database = PUSH(search->found->item, search->found->count);
    search->found->end = database + 1;
    *database = (struct database){.format = format,
                                  .stem = keep_text(search->review, stem),
                                  .head = keep_text(search->review, head)};
    database_list(search->review, database);
}

/* The first `length` bytes of `directory` end with a slash. */
static void consider(struct database_search *search, const char *directory, size_t length,
                     const char *name)
{
    for (const struct format *format = formats; format < formats + format_count; format++) {
        const int kept = format_stem(format, name);
        if (kept >= 0) {
            AUTO_FREE char *stem = xprintf("%.*s%.*s", (int)length, directory, kept, name);
            add_database(search, format, stem);
        }
    }
}

/* Any directory, with no symlink in its path; -errno. */
static int open_directory(int dirfd, const char *path, int flags)
{
    const int fd = path_open(dirfd, path, flags | O_NOATIME);
    return fd == -EPERM ? path_open(dirfd, path, flags) : fd;
}

/* One listing is far cheaper than asking for each name that a database could have. */
static void read_directory(struct database_search *search, const char *path, size_t length)
{
    AUTO_FREE char *directory = xmemdup(path, length - (length > 1));
    int fd = open_directory(AT_FDCWD, directory, O_RDONLY | O_DIRECTORY);
    DIR *list = fd < 0 ? NULL : fdopendir(fd);
    if (!list) {
        close_at(&fd);
        return;
    }
    for (const struct dirent *entry; (entry = readdir(list));)
        consider(search, path, length, entry->d_name);
    closedir(list);
}

static void read_directories_above(struct database_search *search, const char *path)
{
    for (const char *slash = strrchr(path, '/'); slash;
         slash = memrchr(path, '/', (size_t)(slash - path))) {
        const size_t length = (size_t)(slash - path) + 1;
        if (!is_first_sight(search, hash_bytes(0, path, length)))
            return;
        read_directory(search, path, length);
    }
}

void databases_find(struct review *review, struct databases *ret)
{
    struct database_search search = {review, ret, MAP_OF(bool)};
    AUTO_WRITERS struct writers writers = {.review = review};
    *ret = (struct databases){0};
    for (size_t i = 0; i < review->count; i++) {
        const struct change *change = &review->changes[i];
        const char *path = change->track->path, *name = path_name(path);
        if (!change->want)
            continue;
        consider(&search, path, (size_t)(name - path), name);
        read_directories_above(&search, path);
        /* A main file on its own is like any other file, unless the agent is connected to it. */
        if (!change->kind || !change->present->node.size ||
            !writers_include_agent(&writers, &change->present->node))
            continue;
        for (const struct format *format = formats; format < formats + format_count; format++)
            if (!format->marker && path_has_magic(review, format, path))
                add_database(&search, format, path);
    }
    map_clear(&search.seen);
}

struct database_listing {
    struct review *review;
    struct database *database;
};

static void add_member(const struct database_listing *listing, const char *path,
                       struct change *change)
{
    struct database *database = listing->database;
    struct member member = {.change = change,
                            .scratch =
                                format_is_scratch(database->format, path + strlen(database->stem))};
    struct dir_entry place;
    if (cursor_seek(&listing->review->cursor, path, &place) < 0 ||
        node_stat(place.dirfd, place.name, &member.node) < 0)
        member.node = no_file.node;
    if (!change && !member.node.mode)
        return;
    member.path = change ? change->track->path : keep_text(listing->review, path);
    *PUSH(database->members, database->count) = member;
    database->end = database->members + database->count;
    const int64_t stamp[] = {member.node.inode, member.node.size, member.node.mtime};
    if (!member.scratch && S_ISREG(member.node.mode) && member.node.size)
        database->stamp += hash_bytes(hash_text(path), stamp, sizeof stamp);
}

static int visit(const struct walk_entry *entry, void *data)
{
    const struct database_listing *listing = data;
    if (!format_has(listing->database->format, entry->path + strlen(listing->database->stem)))
        return 0;
    if (!review_find(listing->review, entry->path))
        add_member(listing, entry->path, NULL);
    return entry->type == DT_DIR || entry->type == DT_UNKNOWN ? WALK_ENTER : 0;
}

static int pass_over(const char *path, int error, void *data)
{
    (void)path, (void)error, (void)data;
    return 0;
}

static void list_directory(struct database_listing *listing)
{
    const struct database *database = listing->database;
    const struct review *review = listing->review;
    const size_t length = strlen(database->stem);
    AUTO_FREE char *top = path_parent(database->head);
    for (size_t i = review_first_from(review, top);
         i < review->count && path_below(top, review->changes[i].track->path); i++) {
        const char *path = review->changes[i].track->path;
        if (strlen(path) > length && format_has(database->format, path + length))
            add_member(listing, path, &review->changes[i]);
    }
    AUTO_CLOSE int fd = open_directory(AT_FDCWD, top, O_RDONLY | O_DIRECTORY);
    const struct walk walk = {visit, open_directory, pass_over, .data = listing};
    if (fd >= 0)
        walk_tree(fd, top, &walk);
}

void database_list(struct review *review, struct database *database)
{
    struct database_listing listing = {review, database};
    free_at(&database->members);
    database->end = NULL;
    database->count = database->stamp = 0;
    if (database->format->marker) {
        list_directory(&listing);
        return;
    }
    add_member(&listing, database->head, review_find(review, database->head));
    for (const char *const *suffix = database->format->suffixes; *suffix; suffix++) {
        AUTO_FREE char *path = xprintf("%s%s", database->stem, *suffix);
        add_member(&listing, path, review_find(review, path));
    }
}

void databases_free(struct databases *databases)
{
    for (size_t i = 0; i < databases->count; i++)
        free(databases->item[i].members);
    free(databases->item);
    *databases = (struct databases){0};
}
