/* The kernel's descriptor-based mount calls, for which older C libraries have no wrappers. Each
 * returns a descriptor or 0, else -errno with no message. */
#pragma once

#include <fcntl.h>
#include <linux/mount.h>
#include <stdbool.h>
#include <unistd.h>

enum { MOUNT_SAFE = MOUNT_ATTR_NOSUID | MOUNT_ATTR_NODEV };

/* A detached, private copy of the mount at `fd`, from there down, with these attributes added. */
int mount_clone(int fd, bool recursive, unsigned attributes);
/* A detached new file system. `options` holds names and values in turn, then NULL. */
int mount_new(const char *type, unsigned attributes, const char *const *options);
/* Sets and clears attributes; setting any also stops mounts from propagating. */
int mount_set(int mount, bool recursive, unsigned set, unsigned clear);
/* Shifts the ids on a detached mount, and on all below it, by a user namespace's maps. */
int mount_idmap(int mount, int mapping);
int mount_attach(int mount, int target);
