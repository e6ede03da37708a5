/* Git repositories, found by looking. An agent may have written any of it in an earlier run. */
#pragma once

#include "survey/user_dirs.h"

struct git_dirs {
    char *top; /* the work tree */
    /* Both NULL if .git leads elsewhere, and nothing there confirms it. */
    char *git_dir, *common_dir;
};

/* Whether `directory` is the top of a work tree. If so, it fills a zeroed repository. */
bool git_open(const struct user_dirs *user, const char *directory, struct git_dirs *ret);
/* The same for the nearest one at or above `directory`. */
bool git_find(const struct user_dirs *user, const char *directory, struct git_dirs *ret);
void git_dirs_free(struct git_dirs *repository);
#define AUTO_GIT_DIRS CLEANUP(git_dirs_free)

/* Whether a file at or below the top is in the index. In doubt, it is not. */
bool git_tracks(const struct user_dirs *user, const struct git_dirs *repository, const char *path);

/* The same for many files, reading each index once. Zeroed, it has read none. */
struct git_indexes {
    struct git_index *item;
    size_t count;
};
bool git_indexes_track(struct git_indexes *read, const struct user_dirs *user,
                       const struct git_dirs *repository, const char *path);
void git_indexes_free(struct git_indexes *read);

enum { GIT_DIR_LIMIT = 256 };
/* Adds the git directories of the repository, its linked work trees and its submodules to `dirs`,
 * and to `others` what else decides which code git runs: submodules' .git files, and
 * core.hooksPath. Returns false if it stopped at GIT_DIR_LIMIT. */
bool git_list_parts(const struct user_dirs *user, const struct git_dirs *repository,
                    struct strings *dirs, struct strings *others);
