/* The edits of contexts, without reading their journals each time. STORE/edits is a cache of them,
 * in this machine's byte order. It is written by whoever first asks, never by a run, and holds
 * while the journal and the sums have the size and time that it names. All fail with a message. */
#pragma once

#include "history/edit.h"
#include "store/store.h"

struct edits {
    const struct context *context;
    const struct edit *item; /* in no order */
    size_t count;
    bool damaged; /* the journal is, so some may be lacking */
    const char *names;
    size_t names_size;
    struct buf bytes; /* what holds them, */
    void *mapping;    /* or this */
    size_t mapped;
};

/* For a context whose sums are up to date (history/archive.h). Free it even if this fails. */
int edits_load(const struct context *context, struct edits *ret);
void edits_free(struct edits *edits);
#define AUTO_EDITS CLEANUP(edits_free)

/* An edit's `path` or `from`. */
static inline const char *edits_name(const struct edits *edits, uint32_t offset)
{
    return edits->names + (offset < edits->names_size ? offset : 0);
}

/* All of the user's contexts, oldest first. */
struct past {
    struct context *contexts;
    struct edits *edits; /* of each */
    size_t count;
    struct strings failures; /* why some could not be read; those have no edits */
};

int past_load(struct past *ret);
void past_free(struct past *past);
#define AUTO_PAST CLEANUP(past_free)
