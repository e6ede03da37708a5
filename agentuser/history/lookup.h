/* Finds the user's contexts by what the user types. All fail with a message. */
#pragma once

#include "history/store.h"

/* By name, account name, UUID or unique prefix; with NULL, the latest started in this directory
 * (else in the nearest one above it that has any). */
int context_find(const char *word, struct context *ret);
/* What the UUIDs that a word stands for begin with. Only a name needs the context's store. */
int context_prefix(const char *word, char ret[UUID_SIZE]);
/* All of the user's, oldest first. */
int context_list(struct context **ret, size_t *ret_count);
void context_list_free(struct context *contexts, size_t count);

/* For a context that is being saved: whether it may have its name, and that it is the latest of its
 * directory. */
int lookup_check_name(const struct context *context);
int lookup_note_directory(const struct context *context);
