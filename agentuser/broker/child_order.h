/* The sealed file of a request for a child: see broker/children.h. Pure. */
#pragma once

#include "policy/subset.h"

enum { CHILD_ORDER_BYTES = 4 << 20 };

struct child_order {
    struct wishes wishes;
    const char *name, *directory; /* they point into the text; each may be NULL */
    struct strings command;
};

/* Decodes `text` in place into a zeroed order. Fails with a message. */
int child_order_read(struct buf *text, struct child_order *ret);
void child_order_free(struct child_order *order);
