/* Root's own directory, STATE_DIR, and the locks that all helpers on the machine share. */
#pragma once

#include "base/mem.h"
#include "format/account.h"

#define LEDGERS_DIR STATE_DIR "/ledgers"

/* Makes what is missing, and refuses a directory that is not root's alone. Fails with a message. */
int state_open(void);

enum state_lock {
    LOCK_ACCOUNTS, /* choosing a uid */
    LOCK_ACLS,     /* between reading an ACL and writing it */
};
/* Holds a lock until the end of the scope. Do not nest the same one. */
#define HOLDING(lock) CLEANUP(state_unlock) __attribute__((unused)) int held_ = state_lock(lock)
int state_lock(enum state_lock lock);
void state_unlock(const int *lock);

/* The uid that was given out last, or 0. Hold LOCK_ACCOUNTS. */
uid_t state_last_uid(void);
int state_set_last_uid(uid_t uid);

/* Makes a new file of root's with this content. -errno. */
int state_write(const char *path, mode_t mode, const void *bytes, size_t size);
/* LIVE_DIR/NAME/`file`, to be freed. */
NEVER_NULL char *state_live_path(const struct account *account, const char *file);
