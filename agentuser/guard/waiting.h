/* What a context's store says of guarded files: see docs/guards.md. Three files hold it:
 *
 *     STORE/waiting   the agent's versions that wait for `keep`. The warden writes it while the
 *                     context runs, and the user's commands otherwise.
 *     STORE/vouched   those of them that the user's own history has, which the warden lets through.
 *     STORE/exposed   `path PATH` for each guarded file of the user's that the agent did change.
 *
 * The first two are `agentuser-waiting 1`, and then for each file:
 *
 *     file PATH TIME DROPPED  MODE MTIME BYTES  MODE MTIME BYTES
 *
 * All fail with a message. */
#pragma once

#include "guard/snapshot.h"

#define WAITING_NAME "waiting"
#define VOUCHED_NAME "vouched"
#define EXPOSED_NAME "exposed"
#define WAITING_FORMAT "agentuser-waiting"

struct waiting_file {
    char *path;
    struct snapshot base; /* the user's version, which the agent changed */
    struct snapshot mine; /* the agent's */
    int64_t time;         /* of that change */
    int64_t dropped;      /* the offset in the journal of the revert that took it back, or 0 */
    bool selected;        /* is not stored */
};

/* Zeroed, it is empty. */
struct waiting {
    struct waiting_file *item;
    size_t count;
};
void waiting_free(struct waiting *list);
#define AUTO_WAITING CLEANUP(waiting_free)

/* Adds a copy. */
void waiting_add(struct waiting *list, const struct waiting_file *file);
/* The one for that path that is not dropped, or NULL. */
struct waiting_file *waiting_find(const struct waiting *list, const char *path);
/* Whether it has exactly that version of the agent's. */
bool waiting_has(const struct waiting *list, const char *path, const struct snapshot *mine);

/* Adds them in path order. A missing file is an empty list, and a damaged line is passed over. */
int waiting_load(const char *store, const char *name, struct waiting *out);
int waiting_save(const char *store, const char *name, const struct waiting *list);

void exposed_add(int store_fd, const char *path);
void exposed_load(const char *store, struct strings *out);
