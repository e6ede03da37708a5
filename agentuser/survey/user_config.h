/* The user's config.ini, which ties a profile and rules to a directory and all below it. */
#pragma once

#include "policy/profile.h"
#include "survey/user_dirs.h"

/* A [directory PATH] section. */
struct tie {
    char *directory;
    char *profile, *origin; /* NULL if it names none */
    struct profile rules;
};

struct user_config {
    char *file;       /* NULL if there is none */
    struct tie *ties; /* outer directories first */
    size_t count;
};

/* Fails with a message. A missing file is an empty one. */
int user_config_load(const struct user_dirs *user, struct user_config *ret);
/* The innermost section that holds `directory` and names a profile, or NULL. */
const struct tie *user_config_profile(const struct user_config *config, const char *directory);
/* Adds the rules of every section that holds `directory`. Fails with a message. */
int user_config_apply(const struct user_config *config, const char *directory,
                      struct profile *profile);
void user_config_free(struct user_config *config);
#define AUTO_USER_CONFIG CLEANUP(user_config_free)
