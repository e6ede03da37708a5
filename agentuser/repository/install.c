#include "repository/install.h"

#include "base/error.h"
#include "base/file.h"
#include "base/path.h"
#include "base/walk.h"
#include "repository/mirror.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

static const struct version *note(struct restorer *restorer, enum entry_kind kind, const char *path,
                                  const struct node *node, int64_t blob)
{
    const struct entry entry = {kind, 0, ENTRY_UNDO | ENTRY_ASIDE, path, *node, blob};
    return writer_add(&restorer->writer, entry);
}

static int note_result(struct restorer *restorer, const char *path)
{
    struct node node;
    TRY(cursor_look(&restorer->other, path, true, NULL, &node));
    note(restorer, ENTRY_AFTER, path, &node, 0);
    return 0;
}

/* Journals and saves what the path holds, and gives its place. */
static int prepare(struct restorer *restorer, const char *path, struct dir_entry *ret)
{
    struct node node;
    TRY(cursor_look(&restorer->other, path, true, NULL, &node));
    TRY(cursor_seek(&restorer->other, path, ret));
    const struct version *before = note(restorer, ENTRY_BEFORE, path, &node, 0);
    const int64_t blob = restorer->next_blob++;
    if (S_ISREG(node.mode))
        note(restorer, ENTRY_SAVED, path, &node, blob);
    TRY(writer_flush(&restorer->writer));
    return S_ISREG(node.mode) ? saved_versions_copy(&restorer->review->versions, before, *ret, blob)
                              : 0;
}

static int remove_one(struct restorer *restorer, const char *path)
{
    struct dir_entry place;
    TRY(prepare(restorer, path, &place));
    int result = or_errno(unlinkat(place.dirfd, place.name, 0));
    if (result == -EISDIR)
        result = or_errno(unlinkat(place.dirfd, place.name, AT_REMOVEDIR));
    TRY(note_result(restorer, path));
    return result;
}

void install_directories(const struct repository *repository, struct restorer *restorer,
                         const char *path)
{
    struct node top;
    struct dir_entry place;
    AUTO_FREE char *copy = xstrdup(path);
    char *slash = copy + strlen(COMMON_DIR(repository));
    if (node_stat(AT_FDCWD, COMMON_DIR(repository), &top) < 0)
        return;
    for (; (slash = strchr(slash + 1, '/')); *slash = '/') {
        *slash = '\0';
        cursor_free(&restorer->other);
        if (cursor_seek(&restorer->other, copy, &place) == 0 &&
            mkdirat(place.dirfd, place.name, S_IRWXU) == 0)
            dir_entry_set_mode(place, top.mode);
    }
    cursor_free(&restorer->other);
}

/* An index keeps its time, by which git knows the entries that it must not trust. */
static int fill(const struct repository *repository, const struct stored *file, int from, int to,
                struct dir_entry lock)
{
    struct node top;
    TRY(node_stat(AT_FDCWD, COMMON_DIR(repository), &top));
    TRY(copy_content(from, to));
    TRY(or_errno(fchmod(to, (file->node.mode ? file->node.mode : top.mode) & 0666)));
    if (file->is_index && file->node.mode)
        TRY(dir_entry_set_times(lock, &file->node));
    return or_errno(fsync(to));
}

static int replace(struct repository *repository, const struct stored *file, int from,
                   struct restorer *restorer, const char *path)
{
    struct dir_entry place;
    struct node node;
    install_directories(repository, restorer, path);
    TRY(cursor_seek(&restorer->other, path, &place));
    AUTO_CLOSE int directory = fcntl(place.dirfd, F_DUPFD_CLOEXEC, 0);
    AUTO_FREE char *lock = xprintf("%s.lock", place.name);
    AUTO_CLOSE int to =
        or_errno(openat(directory, lock, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
    TRY(to);
    unlinkat(directory, place.name, AT_REMOVEDIR); /* Git leaves empty ones behind. */
    int result = node_stat(directory, place.name, &node);
    if (result == 0 && !(same_inode(&node, &file->node) && same_stamp(&node, &file->node)))
        result = -ESTALE;
    if (result == 0 && from < 0)
        result = remove_one(restorer, path);
    else if (result == 0 &&
             (result = fill(repository, file, from, to, (struct dir_entry){directory, lock})) ==
                 0 &&
             (result = prepare(restorer, path, &place)) == 0 &&
             (result = or_errno(renameat(directory, lock, directory, place.name))) == 0)
        return note_result(restorer, path);
    unlinkat(directory, lock, 0);
    return result;
}

/* So that git finds a sound state at each moment: tables before their list, the list before what it
 * makes needless, and a name is free before it is taken. */
static int turn_of(const struct stored *file, bool is_there)
{
    const char *name = path_name(file->name);
    if (strcmp(name, "tables.list") == 0 || strcmp(name, "packed-refs") == 0)
        return 1;
    return !is_there ? 2 : strstr(file->name, "reftable/") ? 0 : 3;
}

/* A ref that the journal last saw in a file of its own would seem to hide the edit to packed-refs.
 */
static void note_packed(const struct repository *repository, struct restorer *restorer)
{
    for (size_t i = 0; i < repository->stored_count; i++) {
        const struct stored *file = &repository->stored[i];
        const struct track *track = file->change ? file->change->track : NULL;
        struct node node;
        if (!track || !track->left || !S_ISREG(track->left->node.mode) || file->edited ||
            !path_below("refs", file->name) ||
            cursor_look(&restorer->other, track->path, true, NULL, &node) < 0 || node.mode)
            continue;
        note(restorer, ENTRY_BEFORE, track->path, &node, 0);
        note(restorer, ENTRY_AFTER, track->path, &node, 0);
    }
}

int install_edited(struct repository *repository, struct restorer *restorer)
{
    const struct stored *packed = mirror_find(repository, "", "packed-refs");
    if (packed && packed->edited)
        note_packed(repository, restorer);
    for (int turn = 0; turn < 4; turn++)
        for (size_t i = 0; i < repository->stored_count; i++) {
            const struct stored *file = &repository->stored[i];
            if (!file->edited)
                continue;
            AUTO_FREE char *source = path_join(repository->git.directory, file->name);
            AUTO_FREE char *path = path_join(COMMON_DIR(repository), file->name);
            struct node node;
            const bool is_there = node_stat(AT_FDCWD, source, &node) == 0 && S_ISREG(node.mode);
            if (turn_of(file, is_there) != turn)
                continue;
            AUTO_CLOSE int from = is_there ? or_errno(open(source, O_RDONLY | O_CLOEXEC)) : -1;
            const int result =
                is_there && from < 0 ? from : replace(repository, file, from, restorer, path);
            if (result == -EEXIST || result == -ESTALE)
                return fail(result, "cannot write %s: git is at work there", path);
            if (result < 0)
                return fail(result, "cannot write %s: %m", path);
        }
    return 0;
}

struct sweep {
    const struct repository *repository;
    const struct checkout *checkout;
    struct strings found;
};

static int visit_new(const struct walk_entry *entry, void *data)
{
    struct sweep *sweep = data;
    const char *name;
    const struct change *change = review_find(sweep->repository->review, entry->path);
    const bool is_own =
        repository_checkout(sweep->repository, entry->path, &name) == sweep->checkout;
    const enum git_role role = gitdir_role(name);
    struct node node;
    if (!is_own || strcmp(name, "modules") == 0 || node_stat(entry->dirfd, entry->name, &node) < 0)
        return 0;
    if (!change || !change->kind) {
        if (role == GIT_PLAIN || role == GIT_OPERATION || role == GIT_LOCK)
            return change ? WALK_ENTER * S_ISDIR(node.mode)
                          : fail(EEXIST, "%s is new", entry->path);
        strings_add(&sweep->found, entry->path);
    }
    return S_ISDIR(node.mode) ? WALK_ENTER : 0;
}

static int find_new(struct sweep *sweep)
{
    const char *top = sweep->checkout->git_dir;
    AUTO_CLOSE int fd = path_open(AT_FDCWD, top, O_RDONLY | O_DIRECTORY);
    return fd < 0 ? fail(fd, "cannot read %s: %m", top)
                  : walk_tree(fd, top, &(struct walk){.visit = visit_new, .data = sweep});
}

bool install_can_sweep(struct repository *repository, const struct checkout *checkout)
{
    struct sweep sweep = {repository, checkout, {0}};
    const int result = find_new(&sweep);
    strings_free(&sweep.found);
    return result == 0;
}

int install_sweep(struct repository *repository, const struct checkout *checkout,
                  struct restorer *restorer)
{
    struct sweep sweep = {repository, checkout, {0}};
    int result = find_new(&sweep);
    for (size_t i = sweep.found.count; result == 0 && i-- > 0;)
        if ((result = remove_one(restorer, sweep.found.item[i])) < 0)
            fail_with(result, "cannot remove %s: %m", sweep.found.item[i]);
    strings_free(&sweep.found);
    return result;
}
