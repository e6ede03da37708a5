/* Where the user is, and where the user's things are. Every path is free of symlinks. */
#pragma once

#include "survey/disk.h"

enum { PROFILE_DIRS = 3, USER_DIRS = 3 };

struct user_dirs {
    char *home;
    char *here;                   /* the current directory */
    char *config;                 /* $XDG_CONFIG_HOME */
    char *own_config, *own_state; /* agentuser's directories there and in $XDG_STATE_HOME */
    char *profiles[PROFILE_DIRS]; /* the user's, the administrator's, the shipped ones */
    char *xdg[USER_DIRS];         /* Documents, Downloads, Desktop; NULL where there is none */
};

/* Fails with a message. */
int user_dirs_find(struct user_dirs *ret);
void user_dirs_free(struct user_dirs *user);
#define AUTO_USER_DIRS CLEANUP(user_dirs_free)

/* disk_find, where "~" at the start is the home. */
struct found user_dirs_resolve(const struct user_dirs *user, const char *directory,
                               const char *typed);
bool user_dirs_is_xdg(const struct user_dirs *user, const char *path);
