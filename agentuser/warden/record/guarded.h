/* Which of the user's files later run as the user. Hold the warden's lock. */
#pragma once

#include "format/journal.h"
#include "guard/match.h"
#include "warden/access/state.h"

/* Reads the rules from the context's record, anew. */
void guarded_load(struct warden *warden);
const struct guards *guarded_rules(void);
/* For a file of that mode at a clean path. */
enum guard guarded_as(const char *path, unsigned mode);
/* The write zone that holds the path but for a guard, or NULL. */
struct open_zone *guarded_ground(const char *path);
/* Whether the user has made that very path a write zone. */
bool guarded_is_opened(const char *path);

/* Hears of all that is journaled, and lists each guarded file that changed as exposed. */
void guarded_hear(const struct entry *entry);
/* Until the end of the scope, what is journaled is our own harmless work. */
#define AS_HARMLESS CLEANUP(guarded_resume) __attribute__((unused)) bool heard_ = guarded_pause()
bool guarded_pause(void);
void guarded_resume(const bool *was);
