#include "report/ignored.h"

#include "base/error.h"
#include "base/path.h"
#include "policy/gitignore.h"
#include "policy/gitindex.h"
#include "survey/gitconfig.h"

#include <string.h>

#define POINTER_PREFIX "gitdir: "
enum { INDEX_LIMIT = 256 << 20 };

/* For a project that has no .gitignore: what tools make, and nobody writes by hand. */
static const char stand_in_rules[] = "node_modules/\n__pycache__/\nsite-packages/\n.venv/\n.tox/\n"
                                     ".mypy_cache/\n.pytest_cache/\n.ruff_cache/\n.gradle/\n"
                                     ".next/\n**/target/debug/\n**/target/release/\n";

/* A work tree that was there before. */
struct ignored_tree {
    const char *top;
    char *git_dir;
    size_t hash_size;
    struct gitignore excludes; /* the user's global ones, and info/exclude */
    struct map tracked;
    bool is_listed, index_is_lost;
};

/* A directory. */
struct ignored_place {
    char *path;
    struct ignored_place *next;
    struct ignored_tree *tree;         /* or NULL; its top owns it */
    const struct ignored_place *ruler; /* the nearest with rules, perhaps itself; or NULL */
    const struct ignored_place *outer; /* of a ruler, the next one */
    struct gitignore rules, stand_ins;
    const struct gitignore *fallback; /* the stand-ins, until a .gitignore is met */
    size_t top;                       /* as from ignored_top */
    bool is_new, in_project;
    bool in_doubt; /* some rules are lost, which may have kept anything */
};

static int read_own(struct ignored *it, const char *directory, const char *name, struct buf *out)
{
    AUTO_FREE char *path = path_join(directory, name);
    return it->may_read && !it->may_read(path) ? -ENOENT : baseline_read(&it->baseline, path, out);
}

/* Where a name leads, to be freed; or NULL if an agent has changed a symlink on the way. */
static char *follow(struct ignored *it, const char *directory, const char *name)
{
    AUTO_FOUND struct found found = disk_find(directory, name);
    for (size_t i = 0; i < found.links.count; i++)
        if (baseline_differs(&it->baseline, found.links.item[i]))
            return NULL;
    return TAKE_PTR(found.path);
}

/* Follows the one line of a file, which comes after `prefix`. With no such file it gives `other`.
 */
static char *follow_pointer(struct ignored *it, const char *directory, const char *name,
                            const char *prefix, const char *other)
{
    AUTO_BUF struct buf text = {0};
    const int result = read_own(it, directory, name, &text);
    if (result < 0 || !text.data || strncmp(text.data, prefix, strlen(prefix)) != 0)
        return result == -ENOENT ? follow(it, directory, other) : NULL;
    text.data[strcspn(text.data, "\r\n")] = '\0';
    return follow(it, directory, text.data + strlen(prefix));
}

/* The global file's name is taken only from config that the context could not write, or from the
 * repository's as it was. */
static void add_global(struct ignored *it, struct ignored_tree *tree, const struct strings *local)
{
    const struct context *context = it->baseline.review->history->context;
    AUTO_USER_DIRS struct user_dirs user = {0};
    AUTO_TRUST struct trust trust = {0};
    AUTO_BUF struct buf text = {0};
    CLEANUP(strings_free) struct strings global = {0};
    if (user_dirs_find(&user) < 0 || trust_add_context(&trust, context) < 0)
        return;
    gitconfig_read_trusted(&user, &trust, tree->git_dir, NULL, &global);
    const char *set =
        gitconfig_get(local, "core.excludesfile") ?: gitconfig_get(&global, "core.excludesfile");
    AUTO_FREE char *dot_git = path_join(tree->top, ".git");
    AUTO_FREE char *name =
        set ? gitconfig_name(&user, dot_git, set) : path_join(user.config, "git/ignore");
    AUTO_FREE char *path = follow(it, "/", name);
    if (path && baseline_read(&it->baseline, path, &text) == 0)
        gitignore_add(&tree->excludes, tree->top, text.data);
}

/* Returns whether its rules are known. */
static bool open_tree(struct ignored *it, struct ignored_tree *tree)
{
    AUTO_BUF struct buf config = {0};
    AUTO_BUF struct buf exclude = {0};
    CLEANUP(strings_free) struct strings settings = {0};
    tree->git_dir = follow_pointer(it, tree->top, ".git", POINTER_PREFIX, ".git");
    AUTO_FREE char *common =
        tree->git_dir ? follow_pointer(it, tree->git_dir, "commondir", "", "") : NULL;
    if (!common)
        return false;
    if (read_own(it, common, "config", &config) == 0)
        gitconfig_parse(config.data, &settings);
    const char *format = gitconfig_get(&settings, "extensions.objectformat");
    tree->hash_size = format && strcasecmp(format, "sha256") == 0 ? 32 : 20;
    add_global(it, tree, &settings);
    const int result = read_own(it, common, "info/exclude", &exclude);
    if (result == 0)
        gitignore_add(&tree->excludes, tree->top, exclude.data);
    return result == 0 || result == -ENOENT;
}

/* What is tracked now counts too: that can only bring more to light. */
static void list_tracked(struct ignored *it, struct ignored_tree *tree)
{
    for (int now = 0; now <= 1; now++) {
        AUTO_BUF struct buf index = {0};
        AUTO_BUF struct buf shared = {0};
        AUTO_FREE char *path = path_join(tree->git_dir, "index");
        if (now && !tree->index_is_lost && !baseline_differs(&it->baseline, path))
            return;
        if (it->may_read && !it->may_read(path))
            break;
        int result = now ? disk_read("/", path, INDEX_LIMIT, &index)
                         : baseline_read(&it->baseline, path, &index);
        AUTO_FREE char *rest = result < 0 ? NULL : gitindex_shared_name(&index, tree->hash_size);
        tree->index_is_lost |= !now && result < 0 && result != -ENOENT;
        if (rest)
            tree->index_is_lost |= (now ? disk_read(tree->git_dir, rest, INDEX_LIMIT, &shared)
                                        : read_own(it, tree->git_dir, rest, &shared)) < 0;
        gitindex_list_all(&index, tree->hash_size, &tree->tracked);
        gitindex_list_all(&shared, tree->hash_size, &tree->tracked);
    }
}

static bool may_be_tracked(struct ignored *it, struct ignored_tree *tree, const char *path,
                           bool existed)
{
    if (!tree)
        return false;
    if (!TAKE(tree->is_listed, true))
        list_tracked(it, tree);
    return (existed && tree->index_is_lost) ||
           map_get(&tree->tracked, hash_text(path_below(tree->top, path)));
}

/* For a name in that directory. */
static size_t judge(const struct ignored_place *place, const char *path, bool is_directory)
{
    if (place->top || place->in_doubt)
        return place->top;
    const size_t size = strlen(path);
    enum gitignore_verdict verdict = GITIGNORE_SILENT;
    for (const struct ignored_place *at = place->ruler; at && !verdict; at = at->outer)
        verdict = gitignore_judge(&at->rules, path, size, is_directory);
    if (!verdict && place->tree)
        verdict = gitignore_judge(&place->tree->excludes, path, size, is_directory);
    if (!verdict && place->fallback)
        verdict = gitignore_judge(place->fallback, path, size, is_directory);
    return verdict == GITIGNORE_IGNORES ? size : 0;
}

/* No rule from above reaches into it. */
static void start_afresh(struct ignored_place *place)
{
    gitignore_add(&place->stand_ins, place->path, stand_in_rules);
    place->fallback = &place->stand_ins;
    place->ruler = NULL;
    place->top = 0;
    place->in_doubt = false;
}

static void read_rules(struct ignored *it, struct ignored_place *place)
{
    AUTO_BUF struct buf text = {0};
    const int result = read_own(it, place->path, ".gitignore", &text);
    place->in_doubt |= result < 0 && result != -ENOENT;
    if (result < 0)
        return;
    gitignore_add(&place->rules, place->path, text.data);
    place->outer = place->ruler;
    place->ruler = place;
    place->fallback = NULL;
}

static struct ignored_place *add_place(struct ignored *it, const struct ignored_place *above,
                                       const char *path, size_t size)
{
    struct ignored_place *place = xcalloc(1, sizeof *place);
    place->path = xmemdup(path, size);
    place->next = TAKE(it->places, place);
    if (above) {
        place->tree = above->tree;
        place->ruler = above->ruler;
        place->fallback = above->fallback;
        place->top = judge(above, place->path, true);
        place->in_project = above->in_project;
        place->in_doubt = above->in_doubt;
        place->is_new = above->is_new || !S_ISDIR(baseline_mode(&it->baseline, place->path));
    }
    if (place->is_new)
        return place;
    const char *started = it->baseline.review->history->context->directory;
    AUTO_FREE char *dot_git = path_join(place->path, ".git");
    if ((!it->may_read || it->may_read(dot_git)) && baseline_mode(&it->baseline, dot_git)) {
        start_afresh(place);
        place->tree = xcalloc(1, sizeof *place->tree);
        *place->tree = (struct ignored_tree){.top = place->path, .tracked = MAP_OF(bool)};
        place->in_doubt = !open_tree(it, place->tree);
    } else if (!above ||
               (place->top && path_is_clean(started) && path_below(place->path, started))) {
        /* The work is where the run started, even if a repository around that ignores all. */
        start_afresh(place);
        place->tree = NULL;
    }
    place->in_project |= strcmp(place->path, started) == 0;
    if (!place->top && (place->tree || place->in_project))
        read_rules(it, place);
    return place;
}

/* The directory that is the first `size` bytes of a path. */
static const struct ignored_place *place_of(struct ignored *it, const char *path, size_t size)
{
    if (it->last && strncmp(it->last->path, path, size) == 0 && !it->last->path[size])
        return it->last;
    struct ignored_place *place = NULL;
    for (size_t end = 1;; end += 1 + strcspn(path + end + 1, "/")) {
        const uint64_t key = hash_bytes(0, path, end);
        struct ignored_place **known = map_get(&it->by_path, key);
        place = known ? *known : add_place(it, place, path, end);
        if (!known)
            *(struct ignored_place **)map_put(&it->by_path, key) = place;
        if (end >= size)
            return it->last = place;
    }
}

struct ignored ignored_start(struct review *review, bool (*may_read)(const char *path))
{
    return (struct ignored){{.review = review}, may_read, .by_path = MAP_OF(void *)};
}

size_t ignored_top(struct ignored *ignored, const char *path, bool is_directory, bool existed)
{
    const size_t stem = (size_t)(path_name(path) - path);
    if (!path[1])
        return 0;
    const struct ignored_place *place = place_of(ignored, path, stem > 1 ? stem - 1 : 1);
    const size_t top = judge(place, path, is_directory);
    return top && !may_be_tracked(ignored, place->tree, path, existed) ? top : 0;
}

void ignored_free(struct ignored *ignored)
{
    while (ignored->places) {
        struct ignored_place *place = TAKE(ignored->places, ignored->places->next);
        if (place->tree && place->tree->top == place->path) {
            free(place->tree->git_dir);
            gitignore_free(&place->tree->excludes);
            map_clear(&place->tree->tracked);
            free(place->tree);
        }
        gitignore_free(&place->rules);
        gitignore_free(&place->stand_ins);
        free(place->path);
        free(place);
    }
    map_clear(&ignored->by_path);
    baseline_free(&ignored->baseline);
}
