/* The user's records of contexts: $XDG_STATE_HOME/agentuser/contexts/UUID, mode 0700, holds a
 * context's record, its last plan, its journal and its saved versions. */
#pragma once

#include "format/account.h"
#include "policy/terms.h"

/* The digits of a UUID that name a context to the user. */
enum { SHORT_UUID = 8 };

struct context {
    char uuid[UUID_SIZE];
    char *store;  /* its directory, with no symlink in the path */
    char *name;   /* from --name, or NULL */
    char *parent; /* the UUID of the context that started it, or NULL */
    char *directory, *profile;
    struct strings command;
    struct strings guarded; /* what later runs as the user: see guard/match.h */
    int64_t started;        /* nanoseconds since 1970, of the latest run */
};

/* All fail with a message. */

/* Where all stores are kept, to be freed. It may not exist yet. */
int context_stores_path(char **ret);
/* Likewise the directory above that, for what belongs to no one context. */
int store_state_path(char **ret);
/* The directory of all stores, with no symlink in it. -ENOENT if it is missing and not made. */
int stores_find(bool make, char **ret);
/* A store whose record is lost or damaged still loads, since its journal may be sound. */
int store_load(const char *stores, const char *uuid, struct context *ret);
/* The contexts whose UUID begins with `prefix`, oldest first. */
int store_load_all(const char *stores, const char *prefix, struct context **ret, size_t *ret_count);
/* Puts the oldest first. */
void context_list_sort(struct context *contexts, size_t count);
void context_list_free(struct context *contexts, size_t count);
/* Gives a zeroed context a new UUID and an empty store. */
int context_create(struct context *context);
/* The last step of context_save (store/lookup.h). */
int store_write(const struct context *context, const struct plan *plan);
int context_load_plan(const struct context *context, struct plan *ret);
/* A context with no terms has no such file. */
int context_save_terms(const struct context *context, const struct terms *terms);
int context_load_terms(const struct context *context, struct terms *ret);
/* Whether it has an account now. Its keeper may have died all the same. */
bool context_is_live(const struct context *context, struct account *ret_account);
/* How to name it to the user, to be freed: its name, else the start of its UUID. */
char *context_label(const struct context *context);
/* A descriptor of its store. Until that is closed, other callers get -EWOULDBLOCK. Whoever adds
 * to the journal of an ended context, or resumes it, must hold this: it makes the context active.
 */
int context_lock(const struct context *context);
/* Replaces a file of the user's state atomically. */
int store_replace_file(const char *store, const char *name, const struct buf *text);
/* Removes its store. */
int context_remove(const struct context *context);
void context_free(struct context *context);
#define AUTO_CONTEXT CLEANUP(context_free)
