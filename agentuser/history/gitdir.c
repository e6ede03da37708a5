#include "history/gitdir.h"

#include "base/path.h"

#include <fnmatch.h>
#include <string.h>

/* The first match counts, and covers all below it. */
static const struct {
    const char *pattern;
    enum git_role role;
} roles[] = {
    {"objects/info/*alternates", GIT_OBJECT},
    {"objects/info/*", GIT_CACHE},
    {"objects/pack/multi-pack-index*", GIT_CACHE},
    {"objects", GIT_OBJECT},
    {"lfs", GIT_OBJECT},
    {"annex", GIT_OBJECT},
    {"sharedindex.*", GIT_OBJECT},
    {"HEAD", GIT_REFS},
    {"refs", GIT_REFS},
    {"packed-refs", GIT_REFS},
    {"reftable", GIT_REFS},
    {"logs/refs/stash", GIT_REFS},
    {"logs", GIT_LOG},
    {"index", GIT_INDEX},
    {"shallow", GIT_SHALLOW},
    {"ORIG_HEAD", GIT_SCRATCH},
    {"FETCH_HEAD", GIT_SCRATCH},
    {"AUTO_MERGE", GIT_SCRATCH},
    {"MERGE_RR", GIT_SCRATCH},
    {"*_EDITMSG", GIT_SCRATCH},
    {"info/refs", GIT_SCRATCH},
    {"rr-cache", GIT_SCRATCH},
    {"gc.*", GIT_SCRATCH},
    {"[A-Z]*_[A-Z]*", GIT_OPERATION},
    {"rebase-*", GIT_OPERATION},
    {"sequencer", GIT_OPERATION},
};

const struct git_operation git_operations[] = {
    {"MERGE_HEAD", "merge"},
    {"CHERRY_PICK_HEAD", "cherry-pick"},
    {"REVERT_HEAD", "revert"},
    {"BISECT_START", "bisection"},
    {"rebase-merge", "rebase"},
    {"rebase-apply", "rebase or am"},
    {"sequencer", "sequence of picks"},
    {NULL, NULL},
};

enum git_role gitdir_role(const char *name)
{
    if (fnmatch("*.lock", name, 0) == 0)
        return GIT_LOCK;
    for (size_t i = 0; i < COUNT(roles); i++)
        if (fnmatch(roles[i].pattern, name, FNM_PATHNAME | FNM_LEADING_DIR) == 0)
            return roles[i].role;
    return GIT_PLAIN;
}

size_t gitdir_may_be_state(const char *path)
{
    static const char *const trees[] = {"/logs/refs/", "/logs/HEAD", "/refs/", "/reftable/"};
    const char *name = path_name(path), *start = NULL;
    const char *after_git = strstr(path, ".git/");
    for (size_t i = 0; !start && i < COUNT(trees); i++)
        start = strstr(after_git ? after_git : path, trees[i]);
    if (!start && (!strcmp(name, "HEAD") || !strcmp(name, "index") || !strcmp(name, "packed-refs")))
        start = name - 1;
    const enum git_role role = start ? gitdir_role(start + 1) : GIT_PLAIN;
    return role == GIT_REFS || role == GIT_INDEX ? (size_t)(start - path) : 0;
}
