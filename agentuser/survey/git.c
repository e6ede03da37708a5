#include "survey/git.h"

#include "base/path.h"
#include "policy/gitindex.h"
#include "survey/gitconfig.h"

#include <dirent.h>
#include <fnmatch.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define LINK_PREFIX "gitdir: "
enum { INDEX_LIMIT = 256 << 20 };

static bool leads_to(const char *directory, const char *name, const char *path)
{
    if (!name)
        return false;
    AUTO_FOUND struct found found = disk_find(directory, name);
    return !found.error && strcmp(found.path, path) == 0;
}

/* The name matters: an agent can put HEAD and the rest into any directory where it may create. */
static bool is_git_dir(const char *path)
{
    bool named = fnmatch("*.git", path, 0) == 0 || fnmatch("*/.bare", path, 0) == 0 ||
                 fnmatch("*.git/*modules/*", path, 0) == 0;
    return named && disk_has(path, "HEAD") && disk_has(path, "objects");
}

/* The common directory of a git directory that names `top` as its work tree, else NULL. */
static char *confirm(const struct user_dirs *user, const char *git_dir, const char *top)
{
    AUTO_FREE char *back = disk_line(git_dir, "gitdir");
    if (back) {
        AUTO_FREE char *dot_git = path_join(top, ".git");
        AUTO_FREE char *list = path_parent(git_dir);
        AUTO_FREE char *common = path_parent(list);
        AUTO_FREE char *said = disk_line(git_dir, "commondir");
        bool sound = strcmp(path_name(list), "worktrees") == 0 && is_git_dir(common) &&
                     leads_to(git_dir, back, dot_git) && leads_to(git_dir, said, common);
        return sound ? TAKE_PTR(common) : NULL;
    }
    CLEANUP(strings_free) struct strings settings = {0};
    gitconfig_read(user, git_dir, "config", git_dir, &settings);
    bool sound = path_below(top, git_dir) ||
                 leads_to(git_dir, gitconfig_get(&settings, "core.worktree"), top);
    return sound && is_git_dir(git_dir) ? xstrdup(git_dir) : NULL;
}

bool git_open(const struct user_dirs *user, const char *directory, struct git_dirs *ret)
{
    AUTO_FOUND struct found dot_git = disk_find(directory, ".git");
    if (dot_git.error)
        return false;
    AUTO_FOUND struct found top = disk_find(directory, "");
    if (dot_git.owner != getuid() && dot_git.owner != top.owner)
        return false;
    AUTO_FREE char *line = disk_line(directory, ".git");
    bool linked = line && strncmp(line, LINK_PREFIX, strlen(LINK_PREFIX)) == 0;
    if (!linked && !disk_has(dot_git.path, "HEAD"))
        return false;
    AUTO_FOUND struct found git_dir =
        disk_find(directory, linked ? line + strlen(LINK_PREFIX) : ".git");
    bool plain = !linked && !dot_git.links.count;
    ret->top = xstrdup(directory);
    ret->common_dir = plain ? xstrdup(git_dir.path) : confirm(user, git_dir.path, directory);
    ret->git_dir = ret->common_dir ? TAKE_PTR(git_dir.path) : NULL;
    return true;
}

bool git_find(const struct user_dirs *user, const char *directory, struct git_dirs *ret)
{
    AUTO_FREE char *at = xstrdup(directory);
    while (!git_open(user, at, ret)) {
        char *slash = strrchr(at, '/');
        if (!slash || slash == at)
            return false;
        *slash = '\0';
    }
    return true;
}

void git_dirs_free(struct git_dirs *repository)
{
    free_at(&repository->top);
    free_at(&repository->git_dir);
    free_at(&repository->common_dir);
}

struct git_index {
    char *git_dir;
    struct buf own, shared;
    size_t hash_size;
    unsigned lookups;
    struct map names;
};

static void read_index(const struct user_dirs *user, const struct git_dirs *repository,
                       struct git_index *ret)
{
    CLEANUP(strings_free) struct strings settings = {0};
    gitconfig_read(user, repository->common_dir, "config", repository->git_dir, &settings);
    const char *format = gitconfig_get(&settings, "extensions.objectformat");
    *ret = (struct git_index){xstrdup(repository->git_dir), .names = MAP_OF(bool),
                              .hash_size = format && strcmp(format, "sha256") == 0 ? 32 : 20};
    bool sound = disk_read(ret->git_dir, "index", INDEX_LIMIT, &ret->own) == 0;
    AUTO_FREE char *shared = sound ? gitindex_shared_name(&ret->own, ret->hash_size) : NULL;
    if (!sound || (shared && disk_read(ret->git_dir, shared, INDEX_LIMIT, &ret->shared) < 0))
        buf_free(&ret->own);
}

bool git_indexes_track(struct git_indexes *read, const struct user_dirs *user,
                       const struct git_dirs *repository, const char *path)
{
    /* A list costs as much as so many searches. */
    enum { LOOKUPS_BEFORE_LIST = 4 };
    if (!repository->git_dir)
        return false;
    size_t at = 0;
    while (at < read->count && strcmp(read->item[at].git_dir, repository->git_dir) != 0)
        at++;
    if (at == read->count)
        read_index(user, repository, PUSH(read->item, read->count));
    struct git_index *index = &read->item[at];
    const char *name = path_below(repository->top, path);
    if (index->shared.size || ++index->lookups < LOOKUPS_BEFORE_LIST)
        return gitindex_has(&index->own, &index->shared, index->hash_size, name);
    if (index->lookups == LOOKUPS_BEFORE_LIST)
        gitindex_list(&index->own, index->hash_size, &index->names);
    return map_get(&index->names, hash_text(name));
}

void git_indexes_free(struct git_indexes *read)
{
    for (size_t i = 0; i < read->count; i++) {
        free(read->item[i].git_dir);
        buf_free(&read->item[i].own);
        buf_free(&read->item[i].shared);
        map_clear(&read->item[i].names);
    }
    free(read->item);
    *read = (struct git_indexes){0};
}

bool git_tracks(const struct user_dirs *user, const struct git_dirs *repository, const char *path)
{
    CLEANUP(git_indexes_free) struct git_indexes read = {0};
    return git_indexes_track(&read, user, repository, path);
}

static void add_subdirectories(const char *directory, const char *name, struct strings *out)
{
    AUTO_FREE char *parent = path_join(directory, name);
    CLEANUP(strings_free) struct strings names = {0};
    (void)disk_list(parent, DT_DIR, &names);
    for (size_t i = 0; i < names.count; i++) {
        AUTO_FREE char *path = path_join(parent, names.item[i]);
        strings_add(out, path);
    }
}

static void add_setting(const struct user_dirs *user, const struct strings *settings,
                        const char *key, const char *directory, const char *name,
                        struct strings *out)
{
    const char *value = gitconfig_get(settings, key);
    if (!value || !*value)
        return;
    AUTO_FOUND struct found found = user_dirs_resolve(user, directory, value);
    AUTO_FREE char *path = path_join(found.path, name);
    strings_add(out, path);
}

bool git_list_parts(const struct user_dirs *user, const struct git_dirs *repository,
                    struct strings *dirs, struct strings *others)
{
    if (!repository->git_dir)
        return true;
    CLEANUP(strings_free) struct strings settings = {0};
    gitconfig_read_global(user, repository->git_dir, &settings);
    gitconfig_read(user, repository->common_dir, "config", repository->git_dir, &settings);
    add_setting(user, &settings, "core.hookspath", repository->top, "", others);

    CLEANUP(strings_free) struct strings queue = {0};
    strings_add(&queue, repository->common_dir);
    for (size_t i = 0; i < queue.count && i < GIT_DIR_LIMIT; i++) {
        const char *dir = queue.item[i];
        /* A submodule's name may hold slashes. */
        if (!disk_has(dir, "HEAD")) {
            add_subdirectories(dir, "", &queue);
            continue;
        }
        strings_add(dirs, dir);
        add_subdirectories(dir, "worktrees", &queue);
        add_subdirectories(dir, "modules", &queue);
        strings_free(&settings);
        if (i > 0)
            gitconfig_read(user, dir, "config", dir, &settings);
        add_setting(user, &settings, "core.worktree", dir, ".git", others);
    }
    return queue.count <= GIT_DIR_LIMIT;
}
