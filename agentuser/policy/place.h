/* Where the user is, and where the user's things are. Every path is free of symlinks. */
#pragma once

#include "policy/disk.h"

enum { PROFILE_DIRS = 3, USER_DIRS = 3 };

struct place {
    char *home;
    char *here;                   /* the current directory */
    char *config;                 /* $XDG_CONFIG_HOME */
    char *own_config, *own_state; /* agentuser's directories there and in $XDG_STATE_HOME */
    char *profiles[PROFILE_DIRS]; /* the user's, the administrator's, the shipped ones */
    char *user_dirs[USER_DIRS];   /* Documents, Downloads, Desktop; NULL where there is none */
};

/* Fails with a message. */
int place_find(struct place *ret);
void place_free(struct place *place);
#define AUTO_PLACE CLEANUP(place_free)

/* disk_find, where "~" at the start is the home. */
struct found place_resolve(const struct place *place, const char *directory, const char *typed);
bool place_is_user_dir(const struct place *place, const char *path);
