/* Changes that were let through, until their outcome is tagged and in the journal. The main
 * thread does that behind the agent's back; the one that hears traps only where a new call concerns
 * the same file. Hold the warden's lock for all but changes_examine. */
#pragma once

#include "warden/record/tracker.h"

enum change_flag {
    CHANGE_NAME = 1,       /* the name comes, goes, or gets another inode */
    CHANGE_CREATES = 2,    /* a new inode, that is */
    CHANGE_WRITES = 4,     /* it lasts until the file is closed */
    CHANGE_WAY = 8,        /* a directory or a symlink goes, so other paths change their meaning */
    CHANGE_UNTRACKED = 16, /* only a loan is to be called in */
    CHANGE_NAMELESS = 32,  /* only a descriptor leads to the file */
    CHANGE_MAPPABLE = 64,  /* it is opened for reading too, as a shared mapping needs */
    CHANGE_TREE = 128,     /* what lies below was noted, so it is due even if the call fails */
    CHANGE_EMPTIES = 256,  /* if it succeeds, the name is gone */
};

struct expected {
    unsigned flags;
    const struct node *arriving;      /* the inode that a rename or a link brings, or NULL */
    const struct resolved_name *twin; /* the other name of a directory's rename, or NULL */
    int loan;                         /* a file lent for this call, which the change takes; or -1 */
    const struct node *made; /* the file, if we have made and tagged it for the call to open */
};

void changes_start(struct warden *warden);
void changes_add(pid_t thread, const struct resolved_name *spot, struct expected expected);
/* The same for a file whose name is gone. Takes `fd`. */
void changes_add_nameless(pid_t thread, int fd, const struct node *node);
/* Has the main thread come by, if only to write the journal. */
void changes_wake(void);
/* Whether any were, since the last time of asking. */
bool changes_were_added(void);
/* The witness says that the file was written, or `closed`. Returns whether a change covers it. */
bool changes_hear_of(const struct node *node, bool closed);
/* The thread has made a new call, so its last one has returned. */
void changes_returned(pid_t thread);
/* If the thread's descriptor is a file that the agent has open for writing, which is thus saved
 * already, has that change cover one more call. */
bool changes_extend(pid_t thread, int fd);

/* Waits for the calls that could bear on a new one, and settles their changes. Before a path is
 * resolved, pass no spot. Returns whether there were any. */
bool changes_settle_for(const struct resolved_name *spot, unsigned flags);
/* Settles all; files that are still open stay on the list. Returns whether any are. */
bool changes_settle_all(void);
/* The same once the agent is dead: no file is open to it, whatever a lease says. */
void changes_finish(void);
/* Runs `job` for each of those open files, at the name that it has now, until one fails. */
int changes_for_open_files(int (*job)(const struct resolved_name *spot));
/* Whether the agent has that inode open for writing. */
bool changes_keep_open(uint64_t inode_key);

/* The main thread's three steps. The first says in how many nanoseconds more is due, or -1. */
int64_t changes_take_due(void);
bool changes_examine(void); /* whether it had to leave some */
void changes_conclude(void);
