/* Has root give the account its rights in each zone by ACL entries. One read-only scan finds the
 * names for which those of "other" will not do. Granting again changes nothing that is right
 * already. */
#pragma once

#include "warden/access/state.h"

/* Whether the file may have an entry of ours. */
bool grants_cover(const struct node *node);

/* These fail with a message. */
int grants_scan(struct warden *warden, const struct open_zone *zone);
/* Scans a dormant zone, or with NULL all of them, and makes it writable. Returns how many woke. */
int grants_wake(struct warden *warden, struct open_zone *zone);
/* Brings one file's grant up to date; with `in_use`, the right to write too. */
int grants_update(struct warden *warden, const struct open_zone *zone, const struct file *file,
                  bool in_use);
