/* Holds a history against the disk: what changed, and who changed it last. It changes nothing. */
#pragma once

#include "history/replay.h"

enum change_kind {
    CHANGE_NONE,
    CHANGE_CREATED,
    CHANGE_MODIFIED,
    CHANGE_DELETED,
    CHANGE_RENAMED,
    CHANGE_KINDS
};

/* Why a change is left as it is. */
enum problem {
    PROBLEM_NONE,
    PROBLEM_CHANGED,      /* someone else changed it since */
    PROBLEM_UNSAVED,      /* there is no saved version */
    PROBLEM_NOT_EMPTY,    /* the directory holds something else */
    PROBLEM_NO_DIRECTORY, /* to put it back in */
    PROBLEM_TIED,         /* the other end of its rename is left */
    PROBLEM_FAILED,       /* see `error` */
    PROBLEM_EXEMPT,       /* the user chose not to save it, so this is no conflict */
    PROBLEM_DAMAGED,      /* see change_is_doubtful */
    PROBLEM_UNIT,         /* with the rest of its repository or database */
    PROBLEM_IN_USE,       /* someone else has it open for writing */
    PROBLEM_CORRUPT,      /* its saved version is damaged */
    PROBLEM_KINDS
};

/* One for each path in the history, and for each directory that holds one. */
struct change {
    struct track *track;
    const struct version *want;    /* what a revert would put there */
    const struct version *left;    /* what it would take away */
    const struct version *present; /* NULL until it is looked at */
    struct change *parent;         /* the nearest above it */
    struct change *to, *from;      /* where the file that it wants went; and the reverse */
    struct change *next_leaver;
    /* See history/merges.h. */
    const struct merge *merge;
    const struct version *accepted; /* what is there, if the revert has taken account of it */
    struct change *moved_from;      /* the name that someone else took its file from */
    const char *detail; /* the problem in words, from the version index's pool; or NULL */
    unsigned removed;   /* for any one pass to count a directory's names in */
    short error;
    unsigned char kind, problem;
    bool changed_since : 1;
    bool user_version : 1; /* `want` is what the user made of it between two changes */
    bool retold : 1;       /* but see history/retell.h */
    bool overlapped : 1;   /* and `want` has those of the agent's lines that the user changed */
    bool mixed : 1;        /* since a merge, it holds others' lines that `want` lacks */
    bool in_unit : 1;      /* it is a database's */
    bool tagged : 1;
    bool unsaved : 1;
    bool copied : 1;  /* only the copy of the agent's version has what it wants */
    bool corrupt : 1; /* unsaved, since what was saved is damaged */
    bool hidden : 1;  /* behind a closed directory, and taken to be as it was left */
    bool selected : 1;
    bool implied : 1;   /* a directory, selected only for what is to be put in it */
    bool folded : 1;    /* it is git's own, and is told of in git's terms */
    bool aside : 1;     /* git does not need it back, so it is left with no conflict */
    bool swept : 1;     /* a directory, which will hold nothing but changes by its turn */
    bool sheltered : 1; /* it will have a directory by its turn */
    bool retime : 1;    /* see history/times.h */
    bool precious : 1;  /* work of the user's depends on what is there: it is never given up */
    /* For history/apply.h. */
    bool vacant : 1;   /* the journal must still learn that the agent's work has no file here */
    bool sheds : 1;    /* its saved version makes room, once it is back */
    bool given_up : 1; /* what is there cannot be saved, for want of room */
    bool entered : 1, changes_names : 1, keeps_names : 1, redate : 1, opened : 1;
};

struct review_options {
    bool force;       /* go back past the user's versions, and over later changes */
    bool keep_times;  /* each file gets its old time, whatever a build would make of that */
    bool verify;      /* read the saved versions that a revert would use */
    bool glance;      /* leave out xattrs and saved versions */
    bool trusting;    /* take each path to be as the journal says that it was left */
    bool lent;        /* a live context may hold grants: modes and ACLs tell nothing */
    bool past;        /* a change counts even if it has been taken back since */
    bool only_agents; /* a later version by someone else is never shown */
    const struct strings *only; /* if given, no change outside these paths is looked for */
};

struct review {
    struct history *history;
    struct review_options options;
    struct saved_versions versions;
    struct cursor cursor;
    struct change *changes; /* in path_compare order */
    size_t count;
};

/* One review per history. Fails with a message; free it all the same. */
int review_make(struct history *history, struct review_options options, struct review *ret);
void review_free(struct review *review);
#define AUTO_REVIEW CLEANUP(review_free)

/* Makes it anew, with the tracks that were added and nothing selected. Fails with a message. */
int review_again(struct review *review);
/* Traces each track's lineage, so that the next trace of any knows whether it `is_part`. */
void review_trace_all(const struct review *review, int64_t until);
/* Makes the changes at the two ends of a lineage want the result of its replay: under the first
 * name if it is to be `renamed` back, else under the last. */
void review_take_result(struct review *review, struct change *origin, struct change *at,
                        const struct replay *replay, bool renamed);

/* Looks at the path anew, and sets `present`, `changed_since`, `tagged` and `hidden`. The node's
 * xattrs hold until the next look. -errno, with no message. */
int review_look(struct review *review, struct change *change, struct node *ret);
/* Makes a removal and a creation of the rename to `change->to`, if the file is saved too. */
void review_untie(const struct review *review, struct change *change);
/* The change of a clean path, or NULL. */
struct change *review_find(const struct review *review, const char *path);
/* The index of the first change that is not before `path`. */
size_t review_first_from(const struct review *review, const char *path);
/* The first change at or below `top`, or the one that follows `after`; else NULL. */
struct change *review_next_below(const struct review *review, const char *top,
                                 struct change *after);
/* Whether the path is at or below one of `tops`. */
bool path_is_among(const struct strings *tops, const char *path);
/* Whether its present file can be made into the wanted one where it is. */
bool change_is_in_place(const struct change *change);
/* Whether its revert takes out only some of a file's lines, or must heed others' that are there. */
bool change_is_merged(const struct change *change);
/* Whether its old version is missing because of a no-undo pattern. */
bool change_is_exempt(const struct change *change);
/* Whether it is the old name of a CHANGE_RENAMED. Its own kind is CHANGE_DELETED. */
bool change_is_old_name(const struct change *change);
/* Whether a list has a line for it: the rename of a directory stands for all that went along,
 * unless that goes back without it. */
bool change_is_listed(const struct change *change);
/* For a CHANGE_RENAMED: whether more than its name changed. */
bool change_is_also_modified(const struct change *change);
