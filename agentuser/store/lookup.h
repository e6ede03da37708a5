/* Finds the user's contexts by what the user types, and saves them so that they are found. All fail
 * with a message. */
#pragma once

#include "store/store.h"

/* By name, account name, UUID or unique prefix; with NULL, the latest started in this directory
 * (else in the nearest one above it that has any). */
int context_find(const char *word, struct context *ret);
/* What the UUIDs that a word stands for begin with. Only a name needs the context's store. */
int context_prefix(const char *word, char ret[UUID_SIZE]);
/* All of the user's, oldest first. */
int context_list(struct context **ret, size_t *ret_count);

/* Writes its record and its plan, each atomically. Refuses a name that is taken or that could be
 * read as a UUID or an account's name. */
int context_save(const struct context *context, const struct plan *plan);
