/* Shows the agent, read-only, the files and programs that the user's git settings name; and tells
 * the user of those that git would miss inside. Only the user's own word may show a file. */
#pragma once

#include "policy/profile.h"
#include "policy/zones.h"
#include "settings/scrub.h"
#include "survey/git.h"
#include "survey/trust.h"

#define GITSHOW_RULE BUILT_IN "git's settings name it"

struct gitshow {
    /* Given. */
    const struct user_dirs *user;
    const struct git_dirs *repository;
    struct claims *claims;
    struct strings *notices;
    /* Found. */
    struct trust trust;
    struct secrecy secrecy;
    struct strings needed, reasons; /* each path that git needs here, and as what */
};

/* Notes where the claims so far let the agent write, and what the profile takes for a secret. */
void gitshow_begin(struct gitshow *show, const struct profile *profile);
/* Whether a file is the user's word, and no rule keeps it from the agent. */
bool gitshow_may_use(const struct gitshow *show, const struct found *found);
/* Shows what a setting of the user's names. Gives the value that works inside, to be freed. */
NEVER_NULL char *gitshow_setting(struct gitshow *show, const char *key, const char *value);
/* Whether a setting names something that the user must hear of if git misses it. */
bool gitshow_is_vital(const char *key);
/* Notes what such a setting that is in force here needs, whoever wrote it. It shows nothing. */
void gitshow_need_setting(struct gitshow *show, const char *key, const char *value);
void gitshow_need(struct gitshow *show, const char *path, const char *reason);
/* Adds a notice for each needed path that the plan keeps from the agent. */
void gitshow_check(const struct gitshow *show, const struct plan *plan, struct strings *notices);
/* Hides a config file wherever a zone would show it, if it holds a credential. */
void gitshow_hide_if_secret(struct gitshow *show, const char *path, const struct strings *keys,
                            const struct strings *values);
void gitshow_free(struct gitshow *show);
