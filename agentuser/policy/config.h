/* The user's config.ini, which ties a profile and rules to a directory and all below it. */
#pragma once

#include "policy/place.h"
#include "policy/profile.h"

/* A [directory PATH] section. */
struct tie {
    char *directory;
    char *profile, *origin; /* NULL if it names none */
    struct profile rules;
};

struct config {
    char *file;       /* NULL if there is none */
    struct tie *ties; /* outer directories first */
    size_t count;
};

/* Fails with a message. A missing file is an empty one. */
int config_load(const struct place *place, struct config *ret);
/* The innermost section that holds `directory` and names a profile, or NULL. */
const struct tie *config_profile(const struct config *config, const char *directory);
/* Adds the rules of every section that holds `directory`. Fails with a message. */
int config_apply(const struct config *config, const char *directory, struct profile *profile);
void config_free(struct config *config);
#define AUTO_CONFIG CLEANUP(config_free)
