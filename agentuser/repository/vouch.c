#include "repository/vouch.h"

#include "base/error.h"
#include "base/path.h"
#include "guard/waiting.h"
#include "history/background.h"
#include "history/scan.h"
#include "policy/zones.h"
#include "repository/mirror.h"
#include "survey/git.h"
#include "survey/gitconfig.h"

#include <dirent.h>
#include <fcntl.h>
#include <string.h>

enum { PAUSE_MILLISECONDS = 250 };
#define GITLINK "160000" /* the mode of a submodule in a tree */

struct inquiry {
    const struct context *context;
    struct user_dirs user;
    struct history history;
    struct review review;
    int64_t began;
    struct repository repository; /* the latest that was asked */
    bool is_open, knows_others;
    struct waiting others; /* of the user's other contexts */
};

static void inquiry_free(struct inquiry *it)
{
    waiting_free(&it->others);
    repository_free(&it->repository);
    review_free(&it->review);
    history_free(&it->history);
    user_dirs_free(&it->user);
}

static void take_first_mark(const struct entry *mark, int64_t offset, void *began)
{
    (void)offset;
    if (mark->kind == ENTRY_MARK && !*(int64_t *)began)
        *(int64_t *)began = mark->time;
}

static int load_history(struct inquiry *it)
{
    const struct scan scan = {take_first_mark, .data = &it->began, .marks_only = true};
    TRY(scan_journal(it->context->store, &scan));
    TRY(history_load(it->context, (struct scope){0}, &it->history));
    return review_make(&it->history, (struct review_options){.lent = true}, &it->review);
}

/* Leaves only the refs that were there when the context began. One that the user has written since
 * may lead to a commit of the agent's. */
static int go_back(struct inquiry *it)
{
    struct repository *repository = &it->repository;
    const char *top = COMMON_DIR(repository);
    for (struct change *change = NULL; (change = review_next_below(&it->review, top, change));) {
        const char *name = path_below(top, change->track->path);
        const struct version *first = track_first(change->track);
        if (gitdir_role(name) == GIT_REFS && first && S_ISREG(first->node.mode))
            mirror_file(repository, name);
    }
    for (size_t i = 0; i < repository->stored_count; i++) {
        struct stored *file = &repository->stored[i];
        const struct version *first = file->change ? track_first(file->change->track) : NULL;
        const bool is_old = first ? first->node.mtime < it->began : file->node.changed < it->began;
        if (!is_old || file->is_index || mirror_show(repository, file, first) < 0)
            TRY(mirror_show(repository, file, &no_file));
    }
    const struct stored *head = mirror_find(repository, "", "HEAD");
    if (head && (!head->shown || head->shown->node.mode))
        return 0;
    AUTO_BUF struct buf unborn = {0};
    buf_text(&unborn, SYMBOLIC "refs/heads/none\n");
    return mirror_put(repository, "HEAD", &unborn);
}

static bool open_repository(struct inquiry *it, const char *common_dir)
{
    struct repository *repository = &it->repository;
    if (repository->checkout_count && strcmp(COMMON_DIR(repository), common_dir) == 0)
        return it->is_open;
    repository_free(repository);
    *repository = (struct repository){.review = &it->review};
    *PUSH(repository->checkouts, repository->checkout_count) =
        (struct checkout){xstrdup(common_dir), .name = ""};
    return it->is_open = (it->began || load_history(it) == 0) && it->review.history &&
                         mirror_open(repository) == 0 && go_back(it) == 0;
}

/* The name of an object with those bytes, to be freed, or NULL. */
static char *name_of(struct git *git, const char *type, const struct buf *bytes)
{
    AUTO_BUF struct buf name = {0};
    if (GIT(git, ((struct git_call){.input = bytes, .output = &name}), "hash-object", "-t", type,
            "--literally", "--stdin") < 0)
        return NULL;
    return xmemdup(name.data, strcspn(name.data, "\n"));
}

/* The agent has written a submodule's objects, so each must prove its name. */
static bool read_object(struct git *git, const char *type, const char *object, struct buf *ret)
{
    if (GIT(git, (struct git_call){.output = ret}, "cat-file", type, object) < 0)
        return false;
    AUTO_FREE char *name = name_of(git, type, ret);
    return name && strcmp(name, object) == 0;
}

/* The object that a tree has under that "MODE NAME", to be freed, or NULL. */
static char *tree_find(const struct buf *tree, const char *entry, size_t hash_size)
{
    for (size_t at = 0; at < tree->size;) {
        const size_t hash = at + strlen(tree->data + at) + 1;
        if (hash + hash_size > tree->size)
            break;
        if (strcmp(tree->data + at, entry) == 0) {
            struct buf name = {0};
            for (size_t i = 0; i < hash_size; i++)
                buf_printf(&name, "%02x", (unsigned char)tree->data[hash + i]);
            return name.data;
        }
        at = hash + hash_size;
    }
    return NULL;
}

static bool commit_has(struct git *git, const char *commit, const char *name, const char *mode,
                       const char *object)
{
    AUTO_BUF struct buf bytes = {0};
    if (!read_object(git, "commit", commit, &bytes) || strncmp(bytes.data, "tree ", 5) != 0)
        return false;
    AUTO_FREE char *at = xmemdup(bytes.data + 5, strcspn(bytes.data + 5, "\n"));
    AUTO_FREE char *parts = xstrdup(name);
    for (char *rest = parts; rest && at;) {
        const char *part = strsep(&rest, "/");
        AUTO_FREE char *entry = xprintf("%s %s", rest ? "40000" : mode, part);
        AUTO_FREE char *tree = TAKE_PTR(at);
        if (read_object(git, "tree", tree, &bytes))
            at = tree_find(&bytes, entry, strlen(object) / 2);
    }
    return at && strcmp(at, object) == 0;
}

static bool history_has(struct git *git, const char *name, const char *mode, const char *object)
{
    AUTO_BUF struct buf found = {0};
    AUTO_FREE char *option = xprintf("--find-object=%s", object);
    AUTO_FREE char *path = xprintf(":(literal)%s", name);
    if ((strcmp(mode, GITLINK) != 0 &&
         GIT(git, (struct git_call){0}, "cat-file", "-e", object) < 0) ||
        GIT(git, (struct git_call){.output = &found}, "log", "--all", "--full-history", "-m", "-1",
            "--raw", "--no-abbrev", "--no-renames", "--format=", option, "--", path) < 0)
        return false;
    /* A line is ":OLD_MODE NEW_MODE OLD NEW STATUS". */
    char *rest = strchr(found.data, ':');
    const char *field[4] = {0};
    rest += rest != NULL;
    for (size_t i = 0; i < COUNT(field); i++)
        field[i] = strsep(&rest, " ");
    return field[3] && ((!strcmp(field[0], mode) && !strcmp(field[2], object)) ||
                        (!strcmp(field[1], mode) && !strcmp(field[3], object)));
}

/* Whether the user's history has that object at the path: itself, or through the commit that it
 * pins a submodule at. */
/* NOLINTNEXTLINE(misc-no-recursion): once for each repository above the path */
static bool is_users(struct inquiry *it, const struct git_dirs *dirs, const char *path,
                     const char *mode, const char *object)
{
    const char *name = path_below(dirs->top, path);
    if (!open_repository(it, dirs->common_dir))
        return false;
    if (history_has(&it->repository.git, name, mode, object))
        return true;
    AUTO_FREE char *head = disk_line(dirs->git_dir, "HEAD");
    AUTO_FREE char *above = path_parent(dirs->top);
    AUTO_GIT_DIRS struct git_dirs outer = {0};
    return head && strlen(head) == strlen(object) && !head[strspn(head, "0123456789abcdef")] &&
           dirs->top[1] && git_find(&it->user, above, &outer) && outer.common_dir &&
           commit_has(&it->repository.git, head, name, mode, object) &&
           is_users(it, &outer, dirs->top, GITLINK, head);
}

/* A deletion is harmless if git has the file, and tracks it no more. A symlink never is: what it
 * leads to was not guarded. */
static bool is_from_history(struct inquiry *it, const struct waiting_file *file)
{
    const struct snapshot *version = file->mine.mode ? &file->mine : &file->base;
    AUTO_FREE char *directory = path_parent(file->path);
    AUTO_GIT_DIRS struct git_dirs dirs = {0};
    if (file->dropped || !S_ISREG(version->mode) || strstr(file->path, "/.git/") ||
        !git_find(&it->user, directory, &dirs) || !dirs.common_dir ||
        (!file->mine.mode && git_tracks(&it->user, &dirs, file->path)))
        return false;
    AUTO_FREE char *object = open_repository(it, dirs.common_dir)
                                 ? name_of(&it->repository.git, "blob", &version->bytes)
                                 : NULL;
    return object &&
           is_users(it, &dirs, file->path, version->mode & S_IXUSR ? "100755" : "100644", object);
}

/* An earlier agent may have committed it, and the user has not said yes to it there. */
static bool waits_elsewhere(struct inquiry *it, const struct waiting_file *file)
{
    if (!TAKE(it->knows_others, true)) {
        AUTO_FREE char *stores = path_parent(it->context->store);
        CLEANUP(strings_free) struct strings names = {0};
        (void)disk_list(stores, DT_DIR, &names);
        for (size_t i = 0; i < names.count; i++) {
            AUTO_FREE char *store = path_join(stores, names.item[i]);
            if (strcmp(store, it->context->store) != 0)
                (void)waiting_load(store, WAITING_NAME, &it->others);
        }
    }
    /* Another work tree has it under another path. */
    for (size_t i = 0; file->mine.mode && i < it->others.count; i++)
        if (strcmp(path_name(it->others.item[i].path), path_name(file->path)) == 0 &&
            snapshot_same(&it->others.item[i].mine, &file->mine))
            return true;
    return false;
}

/* A new hook, as the user's own `git init` or `git clone` would have put it there. */
static bool is_from_template(const struct inquiry *it, const struct waiting_file *file)
{
    AUTO_FREE char *directory = path_parent(file->path);
    if (file->dropped || file->base.mode || !S_ISREG(file->mine.mode) ||
        !strstr(file->path, "/.git/") || strcmp(path_name(directory), "hooks") != 0)
        return false;
    CLEANUP(strings_free) struct strings settings = {0};
    gitconfig_read_global(&it->user, NULL, &settings);
    const char *template =
        getenv("GIT_TEMPLATE_DIR") ?: gitconfig_get(&settings, "init.templatedir");
    if (!template || (*template != '/' && strncmp(template, "~/", 2) != 0))
        return false;
    AUTO_FREE char *name = xprintf("%s/hooks/%s", template, path_name(file->path));
    AUTO_FOUND struct found hook = user_dirs_resolve(&it->user, "/", name);
    AUTO_PLAN struct plan plan = {0};
    if (hook.error || context_load_plan(it->context, &plan) < 0)
        return false;
    strings_add(&hook.links, hook.path);
    for (size_t i = 0; i < hook.links.count; i++)
        if (zone_lets_create(plan_zone_at(&plan, hook.links.item[i])))
            return false;
    AUTO_SNAPSHOT struct snapshot original = {0};
    return snapshot_read(AT_FDCWD, hook.path, &original) == 0 &&
           snapshot_same(&original, &file->mine);
}

bool vouch(const struct context *context)
{
    AUTO_WAITING struct waiting list = {0}, vouched = {0};
    CLEANUP(inquiry_free) struct inquiry it = {.context = context};
    if (waiting_load(context->store, WAITING_NAME, &list) < 0 || !list.count ||
        user_dirs_find(&it.user) < 0)
        return false;
    for (size_t i = 0; i < list.count; i++)
        if (is_from_template(&it, &list.item[i]) ||
            (is_from_history(&it, &list.item[i]) && !waits_elsewhere(&it, &list.item[i])))
            waiting_add(&vouched, &list.item[i]);
    return waiting_save(context->store, VOUCHED_NAME, &vouched) == 0 && vouched.count;
}

struct voucher {
    struct context context; /* only its store and its UUID */
    struct background background;
};

/* It waits until the list has come to rest, and so until git has written its index. */
static void *follow(void *data)
{
    struct voucher *voucher = data;
    AUTO_FREE char *path = path_join(voucher->context.store, WAITING_NAME);
    int64_t seen = 0, asked = 0;
    while (background_rest(&voucher->background, PAUSE_MILLISECONDS)) {
        struct node list;
        if (node_stat(AT_FDCWD, path, &list) == 0 && list.mode &&
            TAKE(seen, list.mtime) == list.mtime && TAKE(asked, seen) != seen)
            vouch(&voucher->context);
    }
    return NULL;
}

static void voucher_free(struct voucher *voucher)
{
    context_free(&voucher->context);
    free(voucher);
}

struct voucher *vouch_follow(const struct context *context)
{
    struct voucher *voucher = xcalloc(1, sizeof *voucher);
    memcpy(voucher->context.uuid, context->uuid, UUID_SIZE);
    voucher->context.store = xstrdup(context->store);
    if (background_start(&voucher->background, follow, voucher))
        return voucher;
    voucher_free(voucher);
    return NULL;
}

void vouch_stop(struct voucher **voucher)
{
    struct voucher *it = TAKE_PTR(*voucher);
    if (!it)
        return;
    background_stop(&it->background);
    voucher_free(it);
}
