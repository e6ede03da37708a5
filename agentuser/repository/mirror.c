#include "repository/mirror.h"

#include "base/error.h"
#include "base/file.h"
#include "base/path.h"
#include "base/walk.h"
#include "history/content.h"

#include <dirent.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

static char *mirror_path(const struct repository *repository, const char *name)
{
    return path_join(repository->git.directory, name);
}

/* Makes room for a file: its directories, and none in its place. */
static int clear_way(const struct repository *repository, char *path)
{
    for (char *slash = path + strlen(repository->git.directory);
         (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        if (mkdir(path, 0700) < 0 && unlink(path) == 0)
            mkdir(path, 0700);
        *slash = '/';
    }
    return remove_tree(AT_FDCWD, path);
}

static int put(const struct repository *repository, const char *name, const char *bytes,
               size_t size)
{
    AUTO_FREE char *path = mirror_path(repository, name);
    int result = clear_way(repository, path);
    AUTO_CLOSE int fd =
        result < 0 ? result : or_errno(open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
    result = fd < 0 ? fd : write_all(fd, bytes, size);
    return result < 0 ? fail(result, "cannot write %s: %m", path) : 0;
}

int mirror_put(const struct repository *repository, const char *name, const struct buf *bytes)
{
    return put(repository, name, bytes->data, bytes->size);
}

static char *name_in(const char *directory, const char *name)
{
    return xprintf("%s%s%s", directory, *directory ? "/" : "", name);
}

struct stored *mirror_find(const struct repository *repository, const char *directory,
                           const char *name)
{
    AUTO_FREE char *joined = name_in(directory, name);
    const size_t *number = map_get(&repository->stored_index, hash_text(joined));
    return number ? &repository->stored[*number - 1] : NULL;
}

static int put_text(const struct repository *repository, const char *directory, const char *name,
                    const char *text)
{
    AUTO_FREE char *joined = name_in(directory, name);
    return put(repository, joined, text, strlen(text));
}

static void put_link(const struct repository *repository, const char *name, const char *target)
{
    AUTO_FREE char *path = mirror_path(repository, name);
    if (clear_way(repository, path) == 0)
        (void)!symlink(target, path); /* If it fails, git misses that object. */
}

size_t mirror_file(struct repository *repository, const char *name)
{
    repository->stored_index.value_size = sizeof(size_t);
    size_t *number = map_put(&repository->stored_index, hash_text(name));
    if (!*number) {
        AUTO_FREE char *path = path_join(COMMON_DIR(repository), name);
        const char *own = name;
        repository_checkout(repository, path, &own);
        *PUSH(repository->stored, repository->stored_count) =
            (struct stored){xstrdup(name), review_find(repository->review, path),
                            .is_index = gitdir_role(own) == GIT_INDEX};
        *number = repository->stored_count;
    }
    return *number - 1;
}

static int version_bytes(struct repository *repository, const struct stored *file,
                         const struct version *version, struct buf *ret)
{
    buf_cut(ret, 0);
    buf_text(ret, "");
    if (!S_ISREG((version ? version->node : file->node).mode))
        return -ENOENT;
    if (version)
        return content_read(repository->review, file->change, version, ret);
    buf_add(ret, file->bytes.data, file->bytes.size);
    return 0;
}

static int show(struct repository *repository, struct stored *file, const struct version *version)
{
    AUTO_BUF struct buf bytes = {0};
    AUTO_FREE char *path = mirror_path(repository, file->name);
    const int result = version_bytes(repository, file, version, &bytes);
    if (result < 0 && result != -ENOENT)
        return fail(result, "a version of %s is not at hand", file->name);
    file->shown = version;
    if (result == 0)
        return put(repository, file->name, bytes.data, bytes.size);
    unlink(path);
    return 0;
}

int mirror_show(struct repository *repository, struct stored *file, const struct version *version)
{
    return file->shown == version ? 0 : show(repository, file, version);
}

int mirror_reset(struct repository *repository)
{
    for (size_t i = 0; i < repository->stored_count; i++)
        TRY(mirror_show(repository, &repository->stored[i], NULL));
    return 0;
}

/* Calls `take` for each file of the state, below the common directory or its mirror. */
struct state_listing {
    struct repository *repository;
    const char *top;
    int (*take)(struct repository *repository, struct dir_entry place, const char *name,
                enum git_role role);
};

static int visit_listed(const struct walk_entry *entry, void *data)
{
    const struct state_listing *listing = data;
    const char *name = path_below(listing->top, entry->path), *own = name;
    AUTO_FREE char *real = path_join(COMMON_DIR(listing->repository), name);
    const struct checkout *checkout = repository_checkout(listing->repository, real, &own);
    const enum git_role role = gitdir_role(own);
    struct node node;
    if (node_stat(entry->dirfd, entry->name, &node) < 0 ||
        (*checkout->name && strcmp(own, "refs") == 0))
        return 0;
    if (S_ISDIR(node.mode))
        return role == GIT_REFS || !*own || !strcmp(own, "worktrees") || !strcmp(own, "logs") ||
                       !strcmp(own, "logs/refs")
                   ? WALK_ENTER
                   : 0;
    return listing->take(listing->repository, (struct dir_entry){entry->dirfd, entry->name}, name,
                         role);
}

static int list(struct state_listing listing)
{
    AUTO_CLOSE int fd = open(listing.top, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (fd < 0)
        return fail(errno, "cannot read %s: %m", listing.top);
    return walk_tree(fd, listing.top, &(struct walk){.visit = visit_listed, .data = &listing});
}

static int read_whole(struct dir_entry place, struct node *ret_node, struct buf *ret)
{
    TRY(node_stat(place.dirfd, place.name, ret_node));
    AUTO_CLOSE int fd = dir_entry_peek(place, ret_node);
    buf_text(ret, "");
    return fd < 0 ? fd : read_all(fd, CONTENT_LIMIT, ret);
}

static int take_found(struct repository *repository, struct dir_entry place, const char *name,
                      enum git_role role)
{
    AUTO_FREE char *path = path_join(COMMON_DIR(repository), name);
    if (role == GIT_OBJECT || role == GIT_SHALLOW)
        put_link(repository, name, path);
    if (role != GIT_REFS && role != GIT_INDEX)
        return 0;
    const size_t index = mirror_file(repository, name);
    struct stored *file = &repository->stored[index];
    const int result = read_whole(place, &file->node, &file->bytes);
    return result < 0 ? fail(result, "cannot read %s: %m", path) : show(repository, file, NULL);
}

static void link_deleted(struct repository *repository, const struct change *change)
{
    struct review *review = repository->review;
    struct blob blob;
    const char *name = path_below(COMMON_DIR(repository), change->track->path);
    if (!S_ISREG(change->want->node.mode) || versions_are_alike(change->want, change->present))
        return;
    AUTO_FREE char *saved = saved_versions_find(&review->versions, change->want, &blob)
                                ? xprintf("%s/" SAVED_NAME "/%s", review->versions.store, blob.name)
                                : NULL;
    if ((saved || change->to) && strncmp(name, "objects/info/", strlen("objects/info/")) != 0)
        put_link(repository, name, saved ? saved : change->to->track->path);
}

/* Of the real config, only what says how to read the files. */
static int write_config(struct repository *repository, const char *hash, bool tables)
{
    AUTO_FREE char *text = xprintf("[core]\nrepositoryformatversion = 1\nlogAllRefUpdates = false\n"
                                   "splitIndex = false\ncommitGraph = false\nfsync = none\n"
                                   "[extensions]\npartialClone = none\nobjectFormat = %s\n%s",
                                   hash, tables ? "refStorage = reftable\n" : "");
    return put_text(repository, "", "config", text);
}

static int write_frame(struct repository *repository)
{
    AUTO_FREE char *objects = xprintf("%s/objects\n", COMMON_DIR(repository));
    TRY(put_text(repository, "empty", "nothing", ""));
    TRY(put_text(repository, "refs", ".keep", ""));
    TRY(put_text(repository, "objects/info", "alternates", objects));
    for (size_t i = 1; i < repository->checkout_count; i++)
        TRY(put_text(repository, repository->checkouts[i].name, "commondir", "../..\n"));
    AUTO_FREE char *config = path_join(COMMON_DIR(repository), "config");
    AUTO_BUF struct buf text = {0};
    struct node node;
    if (read_whole((struct dir_entry){AT_FDCWD, config}, &node, &text) == 0)
        TRY(put(repository, "found", text.data, text.size));
    const bool wide = GIT(&repository->git, (struct git_call){.output = &text}, "config", "--file",
                          "../found", "--no-includes", "extensions.objectFormat") == 0 &&
                      strncasecmp(text.data, "sha256", strlen("sha256")) == 0;
    return write_config(repository, wide ? "sha256" : "sha1",
                        checkout_has(repository->checkouts, "reftable"));
}

int mirror_open(struct repository *repository)
{
    TRY(git_start(repository->review->history->context, &repository->git));
    TRY(write_frame(repository));
    TRY(list((struct state_listing){repository, COMMON_DIR(repository), take_found}));
    for (size_t i = 0; i < repository->part_count; i++) {
        const struct part *part = &repository->parts[i];
        const struct change *change = part->change;
        if (part->role == GIT_OBJECT || (part->role == GIT_SHALLOW && !change->present->node.mode))
            link_deleted(repository, change);
        if ((part->role == GIT_REFS || part->role == GIT_INDEX) && S_ISREG(change->want->node.mode))
            mirror_file(repository, path_below(COMMON_DIR(repository), change->track->path));
    }
    return 0;
}

static bool has_head(const struct repository *repository, const struct checkout *checkout)
{
    AUTO_FREE char *path = xprintf("%s/%s/HEAD", repository->git.directory, checkout->name);
    return access(path, F_OK) == 0;
}

static int read_with_head(struct repository *repository, bool has_own, struct state *ret)
{
    TRY(state_read_refs(&repository->git, ret));
    for (size_t i = !has_own; i < repository->checkout_count; i++) {
        if (!has_head(repository, &repository->checkouts[i]))
            continue;
        TRY(state_read_head(&repository->git, i, repository->checkouts[i].name, ret));
        AUTO_FREE char *commit = NULL;
        replace_value(&commit, state_commit(ret, i));
        state_set(ret, COMMIT_KEY(i), commit);
    }
    return 0;
}

int mirror_read(struct repository *repository, struct state *ret)
{
    if (has_head(repository, repository->checkouts))
        return read_with_head(repository, true, ret);
    /* Without one, git does not take it for a repository. */
    AUTO_FREE char *head = mirror_path(repository, "HEAD");
    TRY(put_text(repository, "", "HEAD", SYMBOLIC "refs/heads/none\n"));
    const int result = read_with_head(repository, false, ret);
    unlink(head);
    return result;
}

static int take_edited(struct repository *repository, struct dir_entry place, const char *name,
                       enum git_role role)
{
    (void)place;
    if (role == GIT_REFS && *path_name(name) != '.')
        mirror_file(repository, name);
    return 0;
}

int mirror_compare(struct repository *repository)
{
    TRY(list((struct state_listing){repository, repository->git.directory, take_edited}));
    for (size_t i = 0; i < repository->stored_count; i++) {
        struct stored *file = &repository->stored[i];
        AUTO_FREE char *path = mirror_path(repository, file->name);
        AUTO_BUF struct buf bytes = {0};
        const bool there = !file->is_index && read_file(AT_FDCWD, path, CONTENT_LIMIT, &bytes) == 0;
        if (!file->is_index)
            file->edited = there != (file->node.mode != 0) || bytes.size != file->bytes.size ||
                           (bytes.size && memcmp(bytes.data, file->bytes.data, bytes.size) != 0);
    }
    return 0;
}

static int take_if_known(struct repository *repository, struct dir_entry place, const char *name,
                         enum git_role role)
{
    const struct stored *file = mirror_find(repository, "", name);
    (void)place;
    const bool known = file && file->node.mode;
    return known || (role != GIT_REFS && role != GIT_INDEX) ? 0 : fail(ESTALE, "%s is new", name);
}

bool mirror_is_current(struct repository *repository)
{
    for (size_t i = 0; i < repository->stored_count; i++) {
        const struct stored *file = &repository->stored[i];
        AUTO_FREE char *path = path_join(COMMON_DIR(repository), file->name);
        struct node node;
        if (file->node.mode && (node_stat(AT_FDCWD, path, &node) < 0 ||
                                !same_inode(&node, &file->node) || !same_stamp(&node, &file->node)))
            return false;
    }
    return list((struct state_listing){repository, COMMON_DIR(repository), take_if_known}) == 0;
}

bool mirror_has_all(struct repository *repository, const struct buf *objects,
                    const struct checkout *checkout)
{
    if (!objects->size && !checkout)
        return true;
    /* What the refs lead to now is whole, so git need not go through that. */
    AUTO_BUF struct buf input = {0};
    buf_add(&input, objects->size ? objects->data : "", objects->size);
    for (size_t i = 0; i < repository->now.count; i++) {
        const struct git_item *item = &repository->now.item[i];
        if (item->key.kind == ITEM_REF && item->value && !value_target(item->value))
            buf_printf(&input, "^%s\n", item->value);
    }
    return GIT(&repository->git,
               ((struct git_call){checkout ? checkout->name : NULL, &input, 0, 0}), "rev-list",
               "--objects", "--missing=allow-promisor", "--quiet", "--single-worktree", "--stdin",
               checkout ? "--indexed-objects" : NULL) == 0;
}
