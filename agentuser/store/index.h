/* `latest/index`, beside the stores: which contexts are active, and which are children. A context
 * is spent, and else active, if it has ended and its journal alone shows that nothing is left to
 * revert or redo.
 *
 *     agentuser-index 1 SIZE STORES HINTS
 *     active UUID
 *     spent UUID
 *     child UUID PARENT
 *
 * It is only a cache. It is valid while its first line has its own size, and the modification times
 * of the directories of the stores and of the hints. So a crash, an earlier release or a store that
 * is moved by hand makes it invalid. While it is valid, the hints (store/latest.h) are complete
 * too. Nothing that writes it can fail: the index is then merely invalid. */
#pragma once

#include "format/plan.h"

struct index {
    int stores, hints, fd;
    bool valid;
    struct buf notes; /* not written yet */
};
#define INDEX_INIT                                                                                 \
    {                                                                                              \
        .stores = -1, .hints = -1, .fd = -1                                                        \
    }

/* Waits for the lock under which the index and the hints are changed. Fails with a message. */
int index_lock(const char *stores, struct index *index);
void index_unlock(struct index *index);
#define AUTO_INDEX CLEANUP(index_unlock)

struct index_entry {
    char uuid[UUID_SIZE];
    char parent[UUID_SIZE]; /* or empty */
    bool active;
};
/* The contexts that are active or children, to be freed. False if it is invalid or damaged. */
bool index_read(struct index *index, struct index_entry **ret, size_t *ret_count);

/* Replaces it with an empty one, which is valid from the next commit on. */
void index_begin(struct index *index);
void index_note_active(struct index *index, const char *uuid, bool active);
void index_note_child(struct index *index, const char *uuid, const char *parent);
/* Writes the notes, and vouches for what was done to the stores and hints under this lock. */
void index_commit(struct index *index);
void index_drop(struct index *index);
