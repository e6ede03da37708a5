/* A profile: the sum of its settings, whether they come from files or from options. Pure. */
#pragma once

#include "base/text.h"
#include "format/plan.h"
#include "policy/terms.h"

/* Where a setting comes from. */
struct source {
    const char *origin; /* "FILE:LINE", or an option */
    const char *base;   /* for relative paths; NULL for the work tree */
    bool required;      /* a missing path is an error */
};

/* What a path in a profile is for, if it is not a zone_kind. */
enum {
    PATH_SECRET = ZONE_KINDS,
    PATH_UNTRACKED_SECRET,
    PATH_TEMPLATE,
    PATH_NO_SEARCH,
    PATH_GUARD,
    PATH_SENSITIVE
};

struct path_rule {
    int use;
    char *path; /* absolute, relative, "~" or "~/..." */
    char *origin, *base;
    bool required;
};

/* Whether it is looked for in each zone, and not at one place. */
bool path_rule_is_relative(const struct path_rule *rule);

/* A setting as it was typed. */
struct profile_setting {
    const char *section, *key;
    char *value, *origin;
};

/* A line of a file that the agent's home starts with. */
struct seed_line {
    char *file, *text;
    char *variable; /* only if the user has set it; may be NULL */
};

struct profile {
    char *name;      /* or the absolute path of a file that was given as one */
    char *home_name; /* likewise, of the one that last set `home`; NULL if that was the default */
    struct strings files;
    struct profile_setting *settings;
    size_t setting_count;
    struct path_rule *paths;
    size_t path_count;
    /* In order: NAME or a pattern to pass on, or NAME=VALUE with AGENT_HOME for that home. */
    struct strings variables;
    enum zone_kind work_tree, user_dirs; /* hide, until something sets them */
    int64_t ttl, saved_limit;
    struct limits limits;
    struct strings no_undo;
    struct strings caches, states; /* as format/plan.h has them */
    struct seed_line *seed_lines;
    size_t seed_line_count;
    struct terms terms;
    bool acl_only, undo, allow_basic, lasting_home, fragment;
};
#define AGENT_HOME "\x01"

/* Each fails with a message that names the cause, but not the source. */
int profile_check_section(const char *section);
int profile_set(struct profile *profile, const char *section, const char *key, const char *value,
                const struct source *source);
/* Repeats the settings of `more`, as if they came with that base and need. */
int profile_add(struct profile *profile, const struct profile *more, const char *base,
                bool required);
/* Checks a path as typed, and gives it with "~" for "$HOME", to be freed. */
int profile_parse_path(const char *typed, char **ret);

/* Whether a word that stands for a profile is a file's path, and not a name. */
bool profile_is_path(const char *word);
void profile_free(struct profile *profile);
#define AUTO_PROFILE CLEANUP(profile_free)
