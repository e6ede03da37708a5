/* A profile's rules for secrets, and the files that they name outright. client/secrets.h searches
 * for the rest, and decides which are hidden. */
#pragma once

#include "policy/profile.h"
#include "policy/wildcard.h"
#include "policy/zones.h"
#include "survey/user_dirs.h"

struct secret_rule {
    int use; /* PATH_SECRET, PATH_UNTRACKED_SECRET, PATH_TEMPLATE or PATH_NO_SEARCH */
    char *typed, *origin;
    bool is_users; /* neither shipped nor the administrator's */
    bool matched;
    struct wildcard *wildcards;
    size_t wildcard_count;
};

/* A file that a rule matches. */
struct secret_match {
    char *name;
    char *path; /* where that name leads; NULL if it is yet to be followed */
    size_t rule;
};

/* Zeroed, it is empty. */
struct secrets {
    struct secret_rule *rules;
    size_t rule_count;
    struct secret_match *matches;
    size_t match_count;
    struct strings tops;  /* the directories to search */
    struct strings named; /* the zones that rules name, which are as those say */
    bool thorough;        /* the user has a wildcard that must hold in ignored directories too */
};

/* Fills `ret`, and adds a claim for each `secret` that has no wildcard: other zones yield to those.
 * A relative path is looked for at each of claims_tops(). */
void secrets_find(const struct user_dirs *user, const struct profile *profile,
                  struct claims *claims, struct secrets *ret);
/* Whether a rule is a pattern for secrets, and so needs no file of just that name. */
bool secrets_take(const struct path_rule *rule);
bool secret_rule_matches(const struct secret_rule *rule, const char *path, size_t size);
/* `path` may be NULL. */
void secrets_add_match(struct secrets *secrets, size_t rule, const char *name, const char *path);
void secrets_free(struct secrets *secrets);
