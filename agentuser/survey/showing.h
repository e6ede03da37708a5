/* Showing the user's tools: which paths may be opened for them, and what was found so far. */
#pragma once

#include "policy/zones.h"
#include "survey/user_dirs.h"

struct showing {
    const struct user_dirs *user;
    struct claims *claims;
    struct strings *variables; /* NAME=VALUE */
    struct strings *notices;
    const char *lasting_home; /* or NULL */
    struct strings *links;    /* the user's symlinks that the agent's home needs too */
    struct strings stores;    /* the agent writes its own there, so no tool's zone covers one */
};

/* Whether the claims so far let an agent create files there. */
bool showing_is_agents(const struct showing *it, const char *path);
/* Whether a built-in rule hides it. */
bool showing_is_closed(const struct showing *it, const char *path);
/* Whether many programs share it, as ~/.config. None such is ever opened whole. */
bool showing_is_shared(const struct showing *it, const char *path);
/* Whether it exists, and no agent, of this project or another, can have led the way there. */
bool showing_trusts(const struct showing *it, const struct found *found);

/* Claims a path that is free of symlinks as ROLE_TOOL, unless it is shared. */
void showing_add(struct showing *it, const char *path, const char *rule);
/* Has a symlink of the user's home made again in the agent's. */
void showing_link(struct showing *it, const char *link);
void showing_set(struct showing *it, const char *name, const char *value);
