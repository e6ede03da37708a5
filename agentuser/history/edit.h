/* An edit: how one path went from one state to another at the hand of one turn, or of a revert or
 * redo. These structures are also the records of the cache in history/edits.h. */
#pragma once

#include "base/node.h"
#include "history/digest.h"

struct file_state {
    int64_t type;         /* S_IFREG and so on; 0 if the path held nothing */
    int64_t size;         /* of a regular file */
    struct digest digest; /* if it is known */
    uint64_t id, stamp;   /* which inode; and that with its size and time. 0 if not known */
    int64_t blob, place;  /* where its bytes may be: a saved version or 0; as in struct sum */
};

enum edit_flag {
    EDIT_UNDO = 1,     /* a revert's or a redo's */
    EDIT_BY_GIT = 2,   /* made while the agent held git's index.lock, as by a checkout or a merge */
    EDIT_KEPT = 4,     /* the user has accepted it */
    EDIT_REVERTED = 8, /* a revert has taken the path back to before the context */
    EDIT_IDLE = 16,    /* it only put an equal file in the place of another */
};

struct edit {
    struct file_state before, after;
    int64_t time, since; /* when it began at `path`; and at `from`, or the same */
    /* Offsets among the names. If `from` is not 0 the file came from there, where it was `before`.
     */
    uint32_t path, from;
    uint32_t turn, flags; /* the turn is 0 if it is in none */
};

/* All of a state that a node tells. */
struct file_state file_state_of(const struct node *node);
/* Whether both are regular files that are known to have the same bytes. */
bool file_states_match(const struct file_state *a, const struct file_state *b);
