/* The user's global git settings, made fit for the agent. They become its global ones, so that a
 * repository's own still win. What is included on a condition stays a file of its own under that
 * condition, for git to decide each time. */
#pragma once

#include "survey/gitshow.h"
#include "survey/launch.h"
#include "survey/survey.h"

#define GITSEED_CONFIG ".config/git/config"
#define GITSEED_IGNORE ".config/git/ignore"
#define GITSEED_ATTRIBUTES ".config/git/attributes"
#define GITSEED_PARTS ".config/git/agentuser" /* a directory */

/* A file for the agent's home. */
struct gitseed_file {
    char *name;
    struct strings keys, values; /* a config file's */
    char *list; /* or, for a list of ignored names or of attributes, the user's list */
    bool is_attributes;
};

struct gitseed {
    struct gitshow show;
    struct gitseed_file *
        *files; /* GITSEED_CONFIG, GITSEED_IGNORE, GITSEED_ATTRIBUTES, and the parts */
    size_t file_count;
    struct gitseed_file variables; /* the settings of GIT_CONFIG_COUNT */
    struct strings in_force;       /* key=value, as the user's git sees them here */
    struct strings left_out;       /* a line for each, for a dry run */
    int reads_left;
};

/* Reads the settings, and adds claims on what git needs to a survey that is otherwise complete. */
void gitseed_survey(struct survey *survey, struct gitseed *ret);
/* Adds seeds, variables and notices to a launch whose plan is decided. */
void gitseed_launch(const struct gitseed *seed, struct launch *launch);
void gitseed_free(struct gitseed *seed);
#define AUTO_GITSEED CLEANUP(gitseed_free)

/* Adds the names of the files that an earlier launch may have put into a home. */
void gitseed_list(const char *home, struct strings *names);
