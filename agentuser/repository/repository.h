/* One git repository that a context changed, with all of its work trees. */
#pragma once

#include "history/gitdir.h"
#include "history/review.h"
#include "repository/state.h"

/* What a revert finds, against what it wants. */
enum fate {
    FATE_LASTS, /* it was there and is there */
    FATE_MADE,  /* the agent made it: it goes whole or stays whole */
    FATE_GONE,  /* the agent removed it */
};

/* A git directory: the common one, or a linked work tree's. */
struct checkout {
    char *git_dir;
    const char *name; /* relative to the common directory, so "" for that */
    char *top;        /* its work tree, or NULL */
    enum fate fate;
    const char *held; /* why its HEAD and operation, or if it does not last all of it, must stay */
    bool is_left;     /* all of it is */
    bool is_adopted;  /* see made_adopt */
    bool swept;       /* what git has added to it since goes too */
};

/* A change in one of them. */
struct part {
    struct change *change;
    struct checkout *checkout;
    enum git_role role;
};

/* A file that holds some of the state, or did. */
struct stored {
    char *name;            /* relative to the common directory */
    struct change *change; /* or NULL */
    struct node node;      /* as we found it */
    struct buf bytes;
    const struct version *shown; /* in the mirror; NULL for as we found it */
    bool is_index;
    bool edited; /* the mirror has what it is to become */
};

/* What the user is told. */
struct git_line {
    char *ref, *from, *to; /* each may be NULL */
    char *text;
    enum problem problem;
};

struct repository {
    struct review *review;
    struct checkout *checkouts; /* the common directory first */
    size_t checkout_count;
    struct part *parts;
    size_t part_count;
    bool selected;
    bool only_refs; /* what is staged is not asked for */

    struct git git;
    struct stored *stored;
    size_t stored_count;
    struct map stored_index;

    struct state now;
    struct state work; /* for each item that the agent changed, its value and its base */
    struct state goal;
    struct git_item *earlier; /* bases from before those; they share the keys of `work` */
    size_t earlier_count;
    char *unread; /* why git could not tell us these */
    bool unseen;  /* the journal does not have all that the agent did here */

    struct git_line *lines;
    size_t line_count;
    struct strings committers; /* the addresses in a story's commits from the latest run */
};

#define COMMON_DIR(repository) ((repository)->checkouts[0].git_dir)

/* The checkout that a path in the common directory belongs to, and its name in that. */
struct checkout *repository_checkout(const struct repository *repository, const char *path,
                                     const char **ret_name);
/* Whether a name in a git directory exists. */
bool checkout_has(const struct checkout *checkout, const char *name);
/* Adds a line. The item may be NULL. */
PRINTF(4, 5)
void repository_say(struct repository *repository, const struct git_item *item,
                    enum problem problem, const char *format, ...);
void repository_unsay(struct repository *repository);
/* Takes a change out of the revert, with no conflict: git does not need it back. */
void repository_spare(const struct repository *repository, struct change *change);
void repository_free(struct repository *repository);
