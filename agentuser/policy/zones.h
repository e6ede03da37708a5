/* From claims on paths to the zones of a plan. Pure: the looking was done before. */
#pragma once

#include "format/plan.h"

/* Who asks for a zone. They are heard in this order, and each says how it yields. */
enum role {
    ROLE_BASE,      /* homes, media, sockets, temporary directories */
    ROLE_USER_DIR,  /* Documents and the like; not below a path that a rule names as hidden */
    ROLE_WORK_TREE, /* not below a secret, and read-only below a guard */
    ROLE_NAMED,     /* a rule of a profile, or an option; the last one for a path wins */
    ROLE_GIT,       /* a git directory outside the work tree; gets the work tree's zone */
    ROLE_TOOL,      /* opens only what ROLE_BASE closed */
    ROLE_SECRET,    /* hidden unless named exactly */
    ROLE_STATE,     /* agentuser's own records: always hidden */
    ROLE_HOME,      /* a profile's lasting home */
    ROLE_GUARD,     /* read-only wherever it could be changed, unless named exactly */
    ROLE_LINK,      /* a symlink on the way to a guard, which no zone can hold */
    ROLES
};

/* How the rule of a zone starts when no setting asked for it. */
#define BUILT_IN "built in: "
#define KEY_RULE BUILT_IN "a credential's key"
/* Whether a zone with that rule holds the path. */
bool zones_hide_key(const struct plan *plan, const char *path);
#define USER_DIR_RULE BUILT_IN "your documents"

struct claim {
    enum role role;
    enum zone_kind kind;
    char *path; /* free of symlinks */
    char *rule;
    int error; /* why nothing was found there, else 0 */
};

struct claims {
    struct claim *item;
    size_t count;
    char *work_tree; /* or NULL */
};

void claims_add(struct claims *claims, enum role role, enum zone_kind kind, const char *path,
                int error, const char *rule);
/* Adds the paths of the work tree and of the other zones that open files of the user's. */
void claims_tops(const struct claims *claims, struct strings *out);
void claims_free(struct claims *claims);
#define AUTO_CLAIMS CLEANUP(claims_free)

/* What comes of the claims, besides zones. */
struct outcome {
    struct strings notices;
    struct strings guarded; /* paths that later run as the user, where the agent can create */
    struct strings skipped; /* a line for each missing named path that is not in `notices` */
};
void outcome_free(struct outcome *outcome);
#define AUTO_OUTCOME CLEANUP(outcome_free)

/* Sets the zones of a plan that has none, and fills a zeroed outcome. Fails with a message. */
int zones_decide(const struct claims *claims, struct plan *plan, struct outcome *ret);

/* Leaves out each hide that lies directly in another; an option's only if asked. The stand-in for
 * a tracked file of a secret directory stays. */
void zones_drop_redundant(struct plan *plan, bool options_too);
/* Has the agent's own home shown at the path of the user's, if the plan hides that. */
void zones_place_home(struct plan *plan, const char *path);
/* Gives a flag to all that the plan shows at or below a path that exists, making a zone there of
 * the kind that rules it, if any does. Returns whether it flagged any. */
bool zones_flag(struct plan *plan, const char *path, unsigned flag, const char *rule);

/* What the agent may do in a zone, at most. NULL stands for the rest of the system. */
bool zone_shows(const struct zone *zone); /* see the names of the user's files */
bool zone_lets_read(const struct zone *zone);
bool zone_lets_create(const struct zone *zone);
bool zone_lets_change(const struct zone *zone);
/* Whether a path is in /proc or /sys. */
bool path_is_kernel(const char *path);

/* The first zone below a path that keeps it from being moved or removed, or NULL. */
const struct zone *zones_holding_in_place(const struct plan *plan, const char *path);
