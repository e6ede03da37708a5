/* The lines that a file has lost, so that those which come back are known again: after a checkout,
 * a stash, a redo, or a move within the file. */
#pragma once

#include "base/buf.h"
#include "base/map.h"

/* A version of a file: its print (history/prints.h), and for each line a number from 1 that stays
 * with it from version to version. */
struct traced {
    struct buf print;
    uint32_t *line;
    size_t count;
};

struct graveyard {
    struct grave *graves;
    size_t count;
    struct map latest; /* by a line, alone or with a neighbour */
};
#define GRAVEYARD_INIT                                                                             \
    {                                                                                              \
        .latest = MAP_OF(size_t)                                                                   \
    }
void graveyard_free(struct graveyard *yard);

void graveyard_bury(struct graveyard *yard, const struct traced *text, size_t start, size_t count);
/* Gives their old numbers to those of these lines that have come back; the rest stay 0. A likeness
 * that chance could explain is not enough, unless all lines are `known_old`. */
void graveyard_raise(const struct graveyard *yard, struct traced *text, size_t start, size_t count,
                     bool known_old);
