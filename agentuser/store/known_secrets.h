/* The user's list of secrets that were hidden once. An agent can write ignore rules, git's index
 * and symlinks, but not this, so it cannot unhide a file for its next run. Both fail with a
 * message. */
#pragma once

#include "base/mem.h"

/* Zeroed, it is empty. */
struct known_secrets {
    struct strings names; /* as a rule matched them */
    struct strings paths; /* where each led */
};

int known_secrets_load(struct known_secrets *ret);
/* Adds those to the list, and takes out the files that are gone. */
int known_secrets_add(const struct known_secrets *more);
void known_secrets_put(struct known_secrets *list, const char *name, const char *path);
void known_secrets_free(struct known_secrets *list);
