#include "repository/find.h"

#include "base/path.h"
#include "base/walk.h"
#include "history/content.h"

#include <fcntl.h>
#include <string.h>

static bool is_there(struct review *review, const char *path)
{
    struct node node;
    return cursor_look(&review->cursor, path, false, NULL, &node) == 0 && node.mode;
}

static bool is_wanted(struct review *review, const char *path)
{
    const struct change *change = review_find(review, path);
    return change && change->kind ? change->want->node.mode != 0 : is_there(review, path);
}

static bool has_or_had(struct review *review, const char *directory, const char *name)
{
    AUTO_FREE char *path = path_join(directory, name);
    return is_there(review, path) || is_wanted(review, path);
}

/* The common directory of what is, or was, a git directory; else NULL. */
static char *common_dir(struct review *review, const char *path)
{
    AUTO_FREE char *above = path_parent(path);
    if (!has_or_had(review, path, "HEAD"))
        return NULL;
    if (has_or_had(review, path, "objects") &&
        (has_or_had(review, path, "refs") || has_or_had(review, path, "reftable")))
        return xstrdup(path);
    AUTO_FREE char *common = path_parent(above);
    const bool linked =
        strcmp(path_name(above), "worktrees") == 0 && has_or_had(review, common, "objects");
    return linked ? TAKE_PTR(common) : NULL;
}

struct repository_search {
    struct review *review;
    struct map tried;
    struct strings found;
};

static void try_directory(struct repository_search *search, const char *path, size_t length)
{
    bool *tried = length ? map_put(&search->tried, hash_bytes(0, path, length)) : NULL;
    if (!tried || TAKE(*tried, true))
        return;
    AUTO_FREE char *directory = xmemdup(path, length);
    AUTO_FREE char *common = common_dir(search->review, directory);
    if (common && !strings_has(&search->found, common))
        strings_add(&search->found, common);
}

static void try_path(struct repository_search *search, const char *path)
{
    try_directory(search, path, gitdir_may_be_state(path));
    for (const char *at = path; (at = strstr(at, "/objects/")); at++)
        try_directory(search, path, (size_t)(at - path));
    const char *inside = strstr(path, ".git/");
    for (const char *at = inside; at && (at = strchr(at + 1, '/'));)
        if (at == inside + strlen(".git") || strstr(inside, ".git/modules/"))
            try_directory(search, path, (size_t)(at - path));
}

static void add_checkout(struct repository *repository, const char *git_dir, const char *sign)
{
    for (size_t i = 0; i < repository->checkout_count; i++)
        if (strcmp(repository->checkouts[i].git_dir, git_dir) == 0)
            return;
    AUTO_FREE char *path = path_join(git_dir, sign);
    const bool there = is_there(repository->review, path);
    const bool wanted = is_wanted(repository->review, path);
    if (!there && !wanted)
        return;
    struct checkout *checkout = PUSH(repository->checkouts, repository->checkout_count);
    checkout->git_dir = xstrdup(git_dir);
    checkout->name = path_below(COMMON_DIR(repository), checkout->git_dir);
    checkout->fate = !wanted ? FATE_MADE : there ? FATE_LASTS : FATE_GONE;
    if (strcmp(path_name(git_dir), ".git") == 0)
        checkout->top = path_parent(git_dir);
}

static int add_linked(const struct walk_entry *entry, void *repository)
{
    add_checkout(repository, entry->path, "commondir");
    return 0;
}

static void add_checkouts(struct repository *repository, const char *common)
{
    const struct review *review = repository->review;
    AUTO_FREE char *linked = path_join(common, "worktrees");
    AUTO_CLOSE int fd = path_open(AT_FDCWD, linked, O_RDONLY | O_DIRECTORY);
    add_checkout(repository, common, "objects");
    if (fd >= 0)
        (void)walk_tree(fd, linked, &(struct walk){.visit = add_linked, .data = repository});
    const char *name;
    for (size_t i = review_first_from(review, linked);
         i < review->count && (name = path_below(linked, review->changes[i].track->path)); i++)
        if (*name && !strchr(name, '/'))
            add_checkout(repository, review->changes[i].track->path, "commondir");
}

/* A submodule's repository lies in another's, and comes after it. */
static void add_parts(struct repository *repository, const struct repository *end)
{
    const struct review *review = repository->review;
    for (size_t i = review_first_from(review, COMMON_DIR(repository)); i < review->count; i++) {
        struct change *change = &review->changes[i];
        const char *name;
        struct checkout *checkout = repository_checkout(repository, change->track->path, &name);
        if (!checkout)
            break;
        const struct repository *inner = repository + 1;
        while (inner < end && !path_below(COMMON_DIR(inner), change->track->path))
            inner++;
        if (inner < end || !change->kind)
            continue;
        enum git_role role = gitdir_role(name);
        if (*checkout->name && strncmp(name, "refs", strlen("refs")) == 0)
            role = GIT_OPERATION; /* Only a bisection or a rebase has refs there. */
        /* A local clone has hard links to the objects, which git may then have replaced. */
        if (change->to && (role == GIT_OBJECT || role == GIT_CACHE) &&
            !path_below(COMMON_DIR(repository), change->to->track->path))
            review_untie(review, change);
        *PUSH(repository->parts, repository->part_count) = (struct part){change, checkout, role};
        change->folded = role != GIT_PLAIN || checkout->fate != FATE_LASTS || !*name ||
                         strcmp(name, "worktrees") == 0 || strcmp(name, "modules") == 0;
    }
}

/* Where a .git file leads, with no ".." left in it; or NULL. */
static char *read_pointer(struct review *review, const struct change *change)
{
    AUTO_BUF struct buf text = {0};
    const struct version *version = change->want->node.mode ? change->want : change->left;
    if (!S_ISREG(version->node.mode) || content_read(review, change, version, &text) < 0 ||
        !text.data || strncmp(text.data, "gitdir: ", strlen("gitdir: ")) != 0)
        return NULL;
    char *rest = text.data + strlen("gitdir: ");
    rest[strcspn(rest, "\r\n")] = '\0';
    char *path = *rest == '/' ? xstrdup("/") : path_parent(change->track->path);
    for (const char *name; (name = strsep(&rest, "/"));) {
        AUTO_FREE char *old = path;
        path = strcmp(name, "..") == 0            ? path_parent(old)
               : !*name || strcmp(name, ".") == 0 ? xstrdup(old)
                                                  : path_join(old, name);
    }
    return path;
}

static void note_top(struct repository *all, size_t count, const struct change *pointer)
{
    AUTO_FREE char *git_dir = read_pointer(all->review, pointer);
    for (struct repository *it = all; git_dir && it < all + count; it++)
        for (size_t i = 0; i < it->checkout_count; i++)
            if (!it->checkouts[i].top && strcmp(it->checkouts[i].git_dir, git_dir) == 0)
                it->checkouts[i].top = path_parent(pointer->track->path);
}

static int compare_paths(const void *a, const void *b)
{
    return path_compare(*(char *const *)a, *(char *const *)b);
}

void repositories_find(struct review *review, struct repository **ret, size_t *ret_count)
{
    struct repository_search search = {review, MAP_OF(bool), {0}};
    for (size_t i = 0; i < review->count; i++)
        if (review->changes[i].track->base)
            try_path(&search, review->changes[i].track->path);
    const size_t count = *ret_count = search.found.count;
    struct repository *all = *ret = xcalloc(count, sizeof *all);
    if (count > 1)
        qsort(search.found.item, count, sizeof(char *), compare_paths);
    for (size_t i = 0; i < count; i++) {
        all[i].review = review;
        add_checkouts(&all[i], search.found.item[i]);
    }
    for (size_t i = 0; i < count; i++)
        add_parts(&all[i], all + count);
    for (size_t i = 0; count && i < review->count; i++)
        if (review->changes[i].kind && !strcmp(path_name(review->changes[i].track->path), ".git"))
            note_top(all, count, &review->changes[i]);
    map_clear(&search.tried);
    strings_free(&search.found);
}
