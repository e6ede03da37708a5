/* The user's tools: does what their files say, and shows the programs on PATH. */
#pragma once

#include "policy/profile.h"
#include "survey/showing.h"

/* What is left to do once the zones are decided. Each term's origin is its tool's FILE:LINE. */
struct tools {
    struct terms settings;  /* for the profile: carry, seed, cache */
    struct terms variables; /* for tool_launch: allow, withhold, own */
    struct terms brought;   /* for people: each variable that was set, and each carried file */
    struct strings links;   /* as in struct showing */
};
void tools_free(struct tools *tools);

/* `command` may be NULL. Fails with a message. */
int tools_find(struct showing *showing, const struct profile *profile, const char *command,
               struct tools *ret);
/* Adds their settings to a profile. Fails with a message. */
int tools_extend(const struct tools *tools, struct profile *profile);
