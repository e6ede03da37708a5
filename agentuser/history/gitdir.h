/* What each name in a git directory is for. No system calls. */
#pragma once

#include "base/mem.h"

enum git_role {
    GIT_PLAIN,     /* config, hooks and the like: files as any other */
    GIT_OBJECT,    /* only ever added */
    GIT_CACHE,     /* describes the objects, so an old one may be wrong */
    GIT_REFS,      /* where refs, HEAD and the list of stashes are stored */
    GIT_LOG,       /* a reflog */
    GIT_INDEX,     /* the index itself */
    GIT_OPERATION, /* the state of a merge, a rebase or the like */
    GIT_SHALLOW,   /* where the history is cut off */
    GIT_SCRATCH,   /* notes that git can do without */
    GIT_LOCK,
};

/* The files that show an operation under way. The list ends with NULL. */
extern const struct git_operation {
    const char *file, *word;
} git_operations[];

/* `name` is relative to the git directory. */
enum git_role gitdir_role(const char *name);
/* If an absolute path could be of the role GIT_REFS or GIT_INDEX: the length of that git
 * directory's path. Else 0. */
size_t gitdir_may_be_state(const char *path);
