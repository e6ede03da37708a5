#include "survey/gitkin.h"

#include "base/node.h"
#include "base/path.h"
#include "base/text.h"
#include "store/live_at.h"

#include <dirent.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#define LENDER_RULE BUILT_IN "the repository borrows these objects"
enum { ALTERNATES_BYTES = 1 << 16, LENDER_LIMIT = 16 };

/* No program can choose a file's ctime. If no context was live at that time, no agent wrote the
 * file. A copy that keeps times, such as a revert's, has an older mtime. */
static bool is_users_word(const struct found *file)
{
    struct node node;
    return !file->links.count && node_stat(AT_FDCWD, file->path, &node) == 0 &&
           node.uid == getuid() && llabs(node.changed - node.mtime) < NANOSECONDS / 100 &&
           !any_context_live_at(node.changed);
}

static void claim_lenders(struct gitshow *show, const char *objects, struct strings *lenders)
{
    AUTO_FOUND struct found file = disk_find(objects, "info/alternates");
    AUTO_BUF struct buf text = {0};
    if (file.error || disk_read("/", file.path, ALTERNATES_BYTES, &text) < 0 || !text.data)
        return;
    const bool believed = is_users_word(&file);
    for (char *rest = text.data, *line;
         lenders->count < LENDER_LIMIT && (line = strsep(&rest, "\n"));) {
        AUTO_FOUND struct found lender = disk_find(objects, line);
        AUTO_FREE char *git_dir = path_parent(lender.path);
        if (*line == '#' || !S_ISDIR(lender.mode) || strings_has(lenders, lender.path) ||
            strcmp(path_name(lender.path), "objects") != 0 || !disk_has(git_dir, "HEAD"))
            continue;
        strings_add(lenders, lender.path);
        gitshow_need(show, lender.path, "the objects that this repository borrows");
        if (believed && gitshow_may_use(show, &lender))
            claims_add(show->claims, ROLE_TOOL, ZONE_READ, lender.path, 0, LENDER_RULE);
    }
}

void gitkin_claim_alternates(struct gitshow *show)
{
    if (!show->repository->common_dir)
        return;
    CLEANUP(strings_free) struct strings lenders = {0};
    AUTO_FREE char *own = path_join(show->repository->common_dir, "objects");
    strings_add(&lenders, own);
    for (size_t i = 0; i < lenders.count; i++)
        claim_lenders(show, lenders.item[i], &lenders);
}

/* The file must name this git directory in turn, and then it tells the agent nothing new. */
static void show_work_tree(const struct user_dirs *user, const char *git_dir, struct plan *plan)
{
    AUTO_FREE char *named = disk_line(git_dir, "gitdir");
    if (!named)
        return;
    AUTO_FOUND struct found dot_git = disk_find(git_dir, named);
    if (!S_ISREG(dot_git.mode) || zone_shows(plan_zone_at(plan, dot_git.path)) ||
        path_below(user->own_state, dot_git.path) || plan->zone_count >= PLAN_ZONES)
        return;
    AUTO_FREE char *top = path_parent(dot_git.path);
    AUTO_GIT_DIRS struct git_dirs other = {0};
    if (git_open(user, top, &other) && other.git_dir && strcmp(other.git_dir, git_dir) == 0)
        plan_set_zone(plan, ZONE_READ, dot_git.path, ZONE_OPTIONAL,
                      BUILT_IN "it tells git that this work tree is still there");
}

static void show_work_trees_of(const struct user_dirs *user, const char *top, struct plan *plan)
{
    AUTO_GIT_DIRS struct git_dirs repository = {0};
    if (!git_open(user, top, &repository) || !repository.common_dir)
        return;
    AUTO_FREE char *list = path_join(repository.common_dir, "worktrees");
    CLEANUP(strings_free) struct strings names = {0};
    (void)disk_list(list, DT_DIR, &names);
    for (size_t i = 0; i < names.count && i < GIT_DIR_LIMIT; i++) {
        AUTO_FREE char *git_dir = path_join(list, names.item[i]);
        show_work_tree(user, git_dir, plan);
    }
}

void gitkin_finish(const struct user_dirs *user, struct plan *plan, struct strings *notices)
{
    CLEANUP(strings_free) struct strings tops = {0};
    for (const struct zone *it = plan->zones; it < plan->zones + plan->zone_count; it++) {
        if (zone_lets_read(it) && !it->flags)
            strings_add(&tops, it->path);
        if (strcmp(it->rule, LENDER_RULE) != 0)
            continue;
        AUTO_FREE char *notice = xprintf(
            "the agent can read the history in %s, which this repository borrows", it->path);
        strings_add(notices, notice);
    }
    for (size_t i = 0; i < tops.count; i++)
        show_work_trees_of(user, tops.item[i], plan);
}
