/* Makes a detached mount out of each place's descriptor; root/mount/tree.h attaches them. */
#pragma once

#include "root/keeper.h"

/* Makes a mount for every place, and adds the account's own files as places. -EPERM or -ENOSYS,
 * with nothing changed, where mounts are refused. Both fail with a message. */
int mounts_prepare(struct keeper *keeper);
/* For a running context: makes mounts for the fresh places and for all below them. */
int mounts_renew(struct keeper *keeper);
/* The attributes of every mount that the agent can write. */
unsigned mounts_writable(const struct keeper *keeper);
