/* The processes of an account. Call these only while holding its ledger, which is the proof that
 * the uid is ours to signal. */
#pragma once

#include "base/buf.h"

#include <sys/types.h>

/* How many run as `uid`, or a failure. Adds a record for each to `list`, if that is not NULL. */
int processes_list(uid_t uid, struct buf *list);
/* Opens a name in a thread's part of /proc, if that thread is confined as the account. -errno. */
int processes_peek(uid_t uid, int64_t thread, const char *name);
/* Kills them all and waits until they are gone. Fails with a message. */
int processes_kill(uid_t uid);
