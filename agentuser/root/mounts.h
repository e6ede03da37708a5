/* The context's own tree of mounts: the system read-only, and each place at its real path. The
 * keeper makes detached mounts out of the places' descriptors; a process inside attaches them. */
#pragma once

#include "root/live.h"

/* Makes a mount for every place, and adds the account's own files as places. -EPERM or -ENOSYS,
 * with nothing changed, where mounts are refused. Fails with a message. */
int mounts_prepare(struct live *live);
/* In a new mount namespace, builds the tree. Fails with a message. */
int mounts_build(const struct live *live);
/* A mount on a single name falls off when the user replaces that name. This finds such places,
 * and mounts them again. Fails with a message. */
int mounts_repair(struct live *live);
