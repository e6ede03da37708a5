/* A repository's state as git sees it, whatever files hold it: a table of named values. */
#pragma once

#include "base/map.h"
#include "repository/git.h"

enum git_item_kind {
    ITEM_REF,    /* an object, or "ref: NAME". HEAD is one of each checkout */
    ITEM_COMMIT, /* what a checkout's HEAD leads to */
    ITEM_STASH,  /* named by its commit: "TIME ZONE\tNAME\tADDRESS\tMESSAGE" */
    ITEM_STAGED, /* named by its path, if that differs from HEAD's: "MODE OBJECT STAGE," for each */
};

#define SYMBOLIC "ref: "
#define UNKNOWN_VALUE "?"
#define RESCUE_REFS "refs/agentuser/"

struct git_item_key {
    enum git_item_kind kind;
    size_t checkout; /* 0 is the common directory's own */
    const char *name;
};
#define HEAD_KEY(checkout) ((struct git_item_key){ITEM_REF, (checkout), "HEAD"})
#define COMMIT_KEY(checkout) ((struct git_item_key){ITEM_COMMIT, (checkout), ""})
#define REF_KEY(name) ((struct git_item_key){ITEM_REF, 0, (name)})

struct git_item {
    struct git_item_key key;
    char *value; /* NULL if there is none */
    char
        *base; /* what it is set against: for ITEM_STAGED the commit's entry, in a fold the start */
    size_t rank;   /* a stash's place, from the oldest */
    int64_t since; /* in a fold: when it began to differ from its base */
};

/* Zeroed, it is empty. */
struct state {
    struct git_item *item;
    size_t count;
    struct map index;
    bool stash_is_astray; /* refs/stash is not the newest entry of its log */
};

/* Pointers to items hold until the next state_set. */
struct git_item *state_find(const struct state *state, struct git_item_key key);
const char *state_get(const struct state *state, struct git_item_key key);
NEVER_NULL struct git_item *state_set(struct state *state, struct git_item_key key,
                                      const char *value);
void state_free(struct state *state);
#define AUTO_STATE CLEANUP(state_free)

/* Either may be NULL. */
bool same_value(const char *a, const char *b);
void replace_value(char **value, const char *with);
/* The name that a symbolic ref's value holds, or NULL. */
const char *value_target(const char *value);
/* Adds a line for each object that the item needs if it has that value. */
void item_list_objects(const struct git_item *item, const char *value, struct buf *out);
bool staged_is_unmerged(const char *value);
/* The commit that a checkout's HEAD leads to among these refs, or NULL. */
const char *state_commit(const struct state *state, size_t checkout);

/* These ask git, and fail with a message. `name` is the checkout's, as in struct git_call. */

/* Adds the shared refs and the stashes. */
int state_read_refs(struct git *git, struct state *state);
/* Adds a checkout's HEAD, and with reftable what else it has beside that. */
int state_read_head(struct git *git, size_t checkout, const char *name, struct state *state);
/* Adds how its index differs from a commit, or with NULL from an empty one. */
int state_read_staged(struct git *git, size_t checkout, const char *name, const char *commit,
                      struct state *state);
/* The same for how the commit `later` differs. */
int state_read_committed(struct git *git, size_t checkout, const char *commit, const char *later,
                         struct state *state);
