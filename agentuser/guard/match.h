/* Which paths later run as the user. A rule is one of:
 *
 *     /PATH        that place
 *     NAME[/NAME]  at any depth; a name may have wildcards
 *     .git/NAME    in any git directory: one that is called .git, or has a HEAD
 *     !NAME        an exception
 *
 * Each covers all that lies below it, and each symlink on the way to it. */
#pragma once

#include "guard/snapshot.h"

/* Zeroed, it is empty. */
struct guards {
    struct strings places, names, in_git, exceptions;
};
void guards_add(struct guards *guards, const char *rule);
void guards_free(struct guards *guards);
#define AUTO_GUARDS CLEANUP(guards_free)

enum guard {
    GUARD_NONE,
    GUARD_FILE,
    GUARD_CONFIG,  /* a git directory's: see guard/config.h */
    GUARD_POINTER, /* a .git file or a commondir, which say where git finds that */
};

/* For a file of that `mode` at a clean path. A guarded name that ends within the first `top` bytes
 * does not count, as the user has opened that path by name. */
enum guard guards_match(const struct guards *guards, const char *path, size_t top, unsigned mode);
bool guards_except(const struct guards *guards, const char *name);
/* Whether a new file at `path` is a HEAD that makes a git directory of files that may run. */
bool guards_wake(const struct guards *guards, const char *path);
/* False only if nothing in a directory can become guarded by that rename. */
bool guards_mind_move(const struct guards *guards, const char *from, const char *to);
/* The config that a GUARD_POINTER leads to, to be freed; NULL unless its way is plain. */
char *guard_pointed_config(const char *path, const struct snapshot *pointer);
