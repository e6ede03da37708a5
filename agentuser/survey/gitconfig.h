/* Git's config files, read as data: git itself is never run, since a repository's config can make
 * it run anything. What cannot be read or parsed counts as unset. */
#pragma once

#include "survey/trust.h"
#include "survey/user_dirs.h"

/* Adds "section.key=value" for each setting in `text`, or "section.subsection.key=value", with the
 * section and key in lower case. Pure. */
void gitconfig_parse(const char *text, struct strings *out);
/* The same for a file and what it includes. `git_dir`, which may be NULL, decides includeIf. */
void gitconfig_read(const struct user_dirs *user, const char *directory, const char *name,
                    const char *git_dir, struct strings *out);
/* The user's global settings. */
void gitconfig_read_global(const struct user_dirs *user, const char *git_dir, struct strings *out);
/* The global settings and then those of `config`, but none from a file that does not hold. */
void gitconfig_read_trusted(const struct user_dirs *user, const struct trust *trust,
                            const char *git_dir, const char *config, struct strings *out);
/* The last value of a key, or NULL. */
const char *gitconfig_get(const struct strings *settings, const char *key);
/* Appends a line that sets a key. */
void gitconfig_write(struct buf *out, const char *key, const char *value);
