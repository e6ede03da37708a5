/* The one writer of the journal (format/journal.h) while a context lives. Entries wait in memory
 * until a flush. All fail with a message. */
#pragma once

#include "format/journal.h"
#include "warden/access/state.h"

/* Opens the store and its journal. If that fails, entries are dropped. */
int log_open(struct warden *warden);
/* When it had last been written before that. */
int64_t log_time_found(void);
void log_add(const struct entry *entry);
/* How many results of changes have been added. */
uint64_t log_results(void);
/* Keeps the entries for the next try if it fails. Sends root's notes too. */
int log_flush(void);
/* Writes a mark at once, or not at all. */
int log_mark(enum mark_kind kind, const char *name);
/* Whether the journal is sure of room for one more change and its outcome. */
int log_check_room(void);
/* The user's own commands have appended to it. */
void log_start_over(void);
/* Frees its reserve. Nobody else may be appending. */
void log_release(void);
/* Waits until the journal is on the disk; with `all`, everything on its file system. -errno. */
int log_sync(bool all);
