/* A file that the agent has written, as the warden hears of it:
 *
 *   written PATH DEVICE INODE BIRTH CLOSED */
#pragma once

#include "base/node.h"
#include "base/record.h"

struct written {
    const char *path; /* empty if it is too long for the kernel to show */
    struct node node; /* only what tells which file it is */
    int closed;
};

/* Adds nothing for a file that has no name left. `own` is /proc/self/fd, since walking there for
 * each file would cost as much as all the rest. */
void written_add(struct buf *out, int own, int fd, bool closed);
int written_get(const struct record *record, struct written *ret);
