/* Profiles as files: finding them, choosing one for a command, and following `extends`. */
#pragma once

#include "policy/profile.h"
#include "survey/user_dirs.h"

/* What a profile's file says of itself. */
struct catalog_entry {
    char *name, *file, *description;
    struct strings commands;
    bool fragment;
};
struct catalog {
    struct catalog_entry *entries; /* in search order, each name once */
    size_t count;
};

/* All fail with a message. */

/* Reads the default profile into a zeroed one, then the one with this name or path, or each of a
 * list such as "codex,review". */
int catalog_load(const struct user_dirs *user, const char *word, struct profile *ret);
/* The same for a run. The command's profile stands in for a missing `word`, and goes beneath one
 * that is a fragment. Either may be NULL. */
int catalog_load_for(const struct user_dirs *user, const char *word, const char *command,
                     struct profile *ret);
/* The names and files of all profiles. No file is read. */
int catalog_list(const struct user_dirs *user, struct catalog *ret);
/* Reads an entry's description and commands. */
int catalog_describe(struct catalog_entry *entry);
/* The name of the profile for a command, to be freed: "default" if none matches. */
int catalog_match(const struct user_dirs *user, const char *command, char **ret);
void catalog_free(struct catalog *catalog);
#define AUTO_CATALOG CLEANUP(catalog_free)
