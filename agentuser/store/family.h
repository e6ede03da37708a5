/* A context and the children that it started, at any depth. All fail with a message. */
#pragma once

#include "store/store.h"

struct family {
    struct context *member; /* oldest first, and without the context itself */
    size_t count;
};

/* Leaves an empty file in the parent's store, so that no other context pays for a search. */
int family_note_child(const struct context *parent);
int family_load(const struct context *context, struct family *ret);
void family_free(struct family *family);
#define AUTO_FAMILY CLEANUP(family_free)
