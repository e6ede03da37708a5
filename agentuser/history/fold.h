/* A journal folded into, for each path, what it held at a chosen mark and what it was left with. */
#pragma once

#include "history/version_index.h"
#include "store/store.h"

/* A stretch of the journal by one writer, who may have been killed at its end. */
struct spell {
    int64_t deadline; /* what changed later is not that writer's doing */
    bool undo;
};

/* A revert that is not redone yet, and the marks between which it took changes back. */
struct revert_mark {
    int64_t since, until;
    const struct revert_mark *earlier;
};

enum author { AUTHOR_OTHER, AUTHOR_AGENT, AUTHOR_REVERT, AUTHOR_REDO };

/* A state that a path has held, whatever the scope. */
struct passage {
    struct track *track;
    const struct version *version;
    struct passage *next, *onward;    /* of the same path, and of the same file */
    struct track *to;                 /* as in ENTRY_MOVED */
    const struct revert_mark *revert; /* that made it, or whose redo did */
    int64_t offset;
    unsigned char author;
    bool merged;
    bool is_new;  /* the path held nothing before */
    bool claimed; /* by the lineage of another path */
};

struct track {
    const char *path;
    struct passage *trail, *trail_end; /* since it was last kept */
    struct track *found;               /* where history/moved.h has found its file */
    /* The baseline, and the user's latest version since; NULL if no change to it counts. */
    const struct version *first, *base;
    const struct version *left;
    const struct version *dated;   /* a directory, before any name in it changed */
    const struct version *foreign; /* the user's work that a forced revert displaced */
    const struct spell *unsettled; /* a change began in this spell, and was not seen to end */
    int64_t began;                 /* the time of its first entry that counts */
    int64_t doubt;                 /* the history's, at its last one */
    int64_t touched;               /* the time of its last entry */
    int64_t kept_at;               /* the offset of its last KEEP */
    unsigned results;              /* how many versions the agent has given it */
    bool aside;                    /* a revert has left it to git */
    bool made;                     /* the agent made it, whatever came of that */
    bool kept;
    bool resumed;  /* a revert of the scope was killed at it, so it is as that left it */
    bool restored; /* `left` is a revert's or a redo's work */
    bool disowned; /* and is the user's own version, put back */
    bool forced;   /* or the work of a revert that went past the user's versions */
    bool relapsed; /* since the user's version, the agent has made it like the baseline */
};

/* An entry that counts, for a path that may hold the state of a git repository. */
struct moment {
    struct track *track;
    const struct version *version; /* NULL where the user kept it */
    int64_t time;
    unsigned epoch;
    bool before, undo, found;
    bool resumes; /* it shows the outcome of a change that was not seen to end */
};

/* Which entries count. Zeroed, all do. */
struct scope {
    int64_t since; /* the offset of a mark */
    bool redo;     /* only those of reverts and redos */
    /* The offset of a later mark, or 0. Tracks are then as they were at that mark, so what followed
     * looks like someone else's work; but all its versions are in the index, and its keeps hold. */
    int64_t until;
    bool is_turns; /* what a revert of other changes did is no change of its own */
};

enum { DAMAGE_NAMED = 8 };

struct history {
    const struct context *context;
    struct scope scope;
    struct version_index index;
    struct map by_path;
    struct track **tracks;
    size_t track_count;
    struct moment *moments;
    size_t moment_count;
    struct spell *spell, *run;        /* the current one, and the agent's if it is live */
    const struct revert_mark *revert; /* the latest, or NULL */
    bool redoing;                     /* a redo came after that */
    bool merged;                      /* any revert has merged a file */
    bool live;
    bool forced;     /* the last revert or redo was a REVERT_FORCED */
    bool unfinished; /* the last revert or redo was killed */
    /* What was noted before this time may have been on a damaged line; 0 if none was. */
    int64_t doubt;
    size_t damaged_count, damaged_lines[DAMAGE_NAMED];
};

/* Damaged lines are counted and passed over. Fails with a message; free it all the same. */
int history_load(const struct context *context, struct scope scope, struct history *ret);
/* An empty one, for a caller that reads the journal itself. Likewise. */
int history_begin(const struct context *context, struct scope scope, struct history *ret);
/* Likewise, from only the lines that history/excerpt.h has chosen. It takes the sums of `donor`,
 * which is of the same context. */
int history_load_part(struct history *donor, struct scope scope, const int64_t *lines,
                      struct history *ret);
void history_free(struct history *history);
#define AUTO_HISTORY CLEANUP(history_free)

/* Folds one more entry in, and gives the version that it shows. */
NEVER_NULL const struct version *history_take(struct history *history, const struct entry *entry,
                                              int64_t offset);
/* The track of the first `length` bytes of `path`, added if it is new. */
NEVER_NULL struct track *history_track(struct history *history, const char *path, size_t length);

/* Whether that revert, which may be NULL, took back no more than is in the scope. */
bool scope_covers(struct scope scope, const struct revert_mark *revert);

/* The track of a path, or NULL. */
const struct track *history_find(const struct history *history, const char *path);

/* When a file with this ctime was last changed by anything but our hand-back. */
int64_t inode_changed(const struct inode *inode, int64_t ctime);

/* For one that holds its baseline: whether a revert went there, and so has settled it. If the agent
 * did, the user's later version is still to come back, whatever was reverted or redone since. */
bool track_is_undone(const struct track *track);

/* These heed what happened to the same file under its other names. Each may give NULL. */
const struct version *track_first(const struct track *track);
const struct version *track_base(const struct track *track);
const struct version *track_left(const struct track *track);
const struct spell *track_unsettled(const struct track *track);
