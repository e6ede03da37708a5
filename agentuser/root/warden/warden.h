/* The warden: a thread of the keeper's that the kernel wakes for each call by which the agent could
 * change a file. It acts as the user. One lock covers it and all of `struct live`; the main thread
 * holds that lock unless it sleeps. Without a warden, all these do nothing. */
#pragma once

#include "root/live.h"

/* Takes the seccomp listener. The caller holds the lock from here on. Fails with a message. */
int warden_start(struct live *live, int listener);
/* Readable when the main thread has new work, or -1. */
int warden_wakeup(void);
void warden_lock(void);
void warden_unlock(void);

/* Takes the broker's next message, and lets a waiting call go on or fail. */
void warden_hear_broker(void);
/* Settles what is due. Returns in how many nanoseconds to come again, or -1. */
int64_t warden_work(void);
/* Brings the journal up to date, and says whether files are open for writing. */
int warden_sync(bool *ret_open_files);
/* The same for the last time, once the agent is dead. */
int warden_finish(void);
/* After these two all is noted and saved anew. The agent must be frozen if it has files open. Both
 * fail with a message. The first needs a warden, and writes no mark unless it can save those files;
 * the second follows the user's own commands. */
int warden_checkpoint(const char *name);
int warden_start_over(void);
/* Whether the journal has this path. */
bool warden_knows(const char *path);
