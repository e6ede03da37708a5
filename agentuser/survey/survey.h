/* Looks at the machine for a profile, and turns what it finds into claims. It decides nothing. */
#pragma once

#include "policy/profile.h"
#include "policy/zones.h"
#include "survey/git.h"
#include "survey/secrets.h"
#include "survey/tools.h"

struct survey {
    /* Given. */
    const struct user_dirs *user;
    const struct profile *profile;
    const struct plan *earlier; /* a resumed context's last plan, or NULL */
    const char *command;        /* or NULL */
    /* Found. */
    struct claims claims;
    struct secrets secrets;
    struct git_dirs repository; /* the work tree's, if it has one */
    struct strings variables;   /* NAME=VALUE, for the tool chains */
    struct tools tools;
    struct strings notices;
    char *home; /* the lasting one, or NULL */
};

/* Fails with a message. */
int survey_run(struct survey *survey);
void survey_free(struct survey *survey);
#define AUTO_SURVEY CLEANUP(survey_free)

/* The work tree in an earlier plan, or NULL. */
const char *survey_earlier_work_tree(const struct plan *earlier);
