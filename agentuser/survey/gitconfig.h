/* Git's config files, read as data: git itself is never run, since a repository's config can make
 * it run anything. What cannot be read or parsed counts as unset. */
#pragma once

#include "survey/trust.h"
#include "survey/user_dirs.h"

/* Adds a key and a value for each setting in `text`. A key is "section.name" or
 * "section.subsection.name", with the section and name in lower case. Pure. */
void gitconfig_split(const char *text, struct strings *keys, struct strings *values);
/* The same for one file. -errno, with no message. */
int gitconfig_load(const char *path, struct strings *keys, struct strings *values);
/* If a key of `file`, which is free of symlinks, includes another: the condition, with its path
 * made absolute, or "" if it has none. To be freed. Else NULL. */
char *gitconfig_condition(const struct user_dirs *user, const char *file, const char *key);
/* Whether that holds now in a git directory, which may be NULL. */
bool gitconfig_holds(const char *condition, const char *git_dir);
/* The absolute name of what the file of the absolute name `including` includes. To be freed. */
NEVER_NULL char *gitconfig_name(const struct user_dirs *user, const char *including,
                                const char *value);
/* Adds each file, free of symlinks, that a config itself includes now in that git directory. */
void gitconfig_list_included(const struct user_dirs *user, const char *directory, const char *name,
                             const char *git_dir, struct strings *out);

/* Adds "key=value" for each setting in `text`. Pure. */
void gitconfig_parse(const char *text, struct strings *out);
/* The same for a file and what it includes. `git_dir`, which may be NULL, decides includeIf. */
void gitconfig_read(const struct user_dirs *user, const char *directory, const char *name,
                    const char *git_dir, struct strings *out);
/* The system's settings. With a `trust`, none from a file that does not hold. */
void gitconfig_read_system(const struct user_dirs *user, const struct trust *trust,
                           const char *git_dir, struct strings *out);
/* The user's global settings. */
void gitconfig_read_global(const struct user_dirs *user, const char *git_dir, struct strings *out);
/* The global settings and then any of `config`, but none from a file that does not hold. */
void gitconfig_read_trusted(const struct user_dirs *user, const struct trust *trust,
                            const char *git_dir, const char *config, struct strings *out);
/* The last value of a key, or NULL. */
const char *gitconfig_get(const struct strings *settings, const char *key);
/* Appends a line that sets a key. */
void gitconfig_write(struct buf *out, const char *key, const char *value);
/* The same for a whole key, under a section header of its own. */
void gitconfig_write_whole(struct buf *out, const char *key, const char *value);
/* Whether a value, which may be NULL, turns its setting off. */
bool gitconfig_is_false(const char *value);
