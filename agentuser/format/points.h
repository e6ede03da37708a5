/* The mount points in lasting homes. Several contexts use such a home at once, and a mount falls
 * off if another of them removes the name that it is on.
 *
 * One file beside the stores lists what was made only to be mounted on, as `point PATH` records. A
 * shared lock on one byte of it, which a path's hash chooses, says that a live context needs that
 * name to stay. The locks end with their descriptor, so a crash leaves none. */
#pragma once

#include <stdbool.h>

/* Opens that file, for the context with this store. A descriptor or -errno. */
int points_open(const char *store);
/* Holds `home`/`name`, and each directory between the two. -errno. */
int points_hold(int points, const char *home, const char *name);
/* Whether another descriptor holds it. */
bool points_are_held(int points, const char *path);
/* The list is changed by one at a time. -errno. */
int points_lock(int points, bool locked);
/* Lists a path that is about to be made. Have the lock. -errno. */
int points_note(int points, const char *path);
/* Removes each listed name that is still empty, and that no other descriptor holds. */
void points_sweep(int points);
