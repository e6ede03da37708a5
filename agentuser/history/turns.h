/* A context's turns: the stretches between two marks in which the agent changed something, counted
 * from 1. They follow from the journal alone, so a turn keeps its number whatever is reverted or
 * kept. All fail with a message. */
#pragma once

#include "history/fold.h"

struct turn {
    char *prompt;     /* its first words, which are hostile text; empty if none is known */
    char *checkpoint; /* the name of the one that it follows; else empty */
    int64_t time;     /* of the mark at which it begins */
    /* The offsets of the marks between which its entries lie. They hold none of a revert's.
     * `until` is 0 while no mark follows. */
    int64_t since, until;
    int64_t ended; /* the time of that mark, or INT64_MAX */
};

struct turns {
    struct turn *item; /* turn N is item[N - 1] */
    size_t count;
};

/* Reads the whole journal once. Free the list even if it fails. */
int turns_load(const struct context *context, struct turns *ret);
void turns_free(struct turns *list);
#define AUTO_TURNS CLEANUP(turns_free)

/* The number of the turn that has the entry at this offset, or 0. */
size_t turns_at(const struct turns *list, int64_t offset);

struct turn_range {
    size_t first, last;
};
/* Reads N or N..M. */
int turn_range_parse(const char *text, struct turn_range *ret);
/* Narrows a scope to the turns that such a text names. */
int turns_find(const struct context *context, const char *text, struct scope *scope);
