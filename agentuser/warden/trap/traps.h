/* A thread that the kernel wakes for each call by which the agent could change a file. The rest is
 * for the main thread, which holds the lock unless it sleeps. Until traps_start, all do nothing. */
#pragma once

#include "format/journal.h"
#include "warden/access/state.h"

/* Takes the seccomp listener. Fails with a message. */
int traps_start(struct warden *warden, int listener);
/* The same with no listener, to complete the journal of a warden that was killed. */
int traps_take_over(struct warden *warden);
/* Each is readable when the main thread has new work, or -1. */
int traps_wakeup(void);
int traps_bell(void);

/* Takes the broker's next message, and lets a waiting call go on or fail. */
void traps_hear_broker(void);
/* Settles what is due. Returns in how many nanoseconds to come again, or -1. */
int64_t traps_work(bool bell_rings);
/* What is due ten times a second. */
void traps_tick(void);
/* Brings the journal up to date, and says whether files are open for writing. */
int traps_sync(bool *ret_open_files);
/* Only as far as is needed to list the changes to guarded files that wait. */
int traps_sync_guarded(void);
/* As traps_sync for the last time, once the agent is dead. */
int traps_finish(void);
/* After these two all is noted and saved anew. The agent must be frozen if it has files open. Both
 * fail with a message. The first needs traps, and writes no mark unless it can save those files;
 * the second follows the user's own commands. */
int traps_mark(enum mark_kind kind, const char *name);
int traps_start_over(void);
