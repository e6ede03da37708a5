/* A file that the agent has written, as the warden hears of it:
 *
 *   written PATH DEVICE INODE BIRTH     PATH is empty if it is too long for the kernel to show. */
#pragma once

#include "base/node.h"
#include "base/record.h"

/* Adds nothing for a file that has no name left. */
void written_add(struct buf *out, int fd);
/* Of `ret`, this sets only what tells which file it is. -EBADMSG. */
int written_get(const struct record *record, const char **ret_path, struct node *ret);
