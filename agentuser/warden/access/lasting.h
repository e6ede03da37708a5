/* A lasting home that is shown at the path of the user's: which names are its own, and the mount
 * points in it (format/points.h). In any other context these do nothing. */
#pragma once

#include "warden/access/state.h"

/* For a path in the agent's tree that lies in that home: its path on the host, to be freed. */
char *lasting_path(const struct warden *warden, const char *path);
/* Holds the mount points of the zones in the table. Fails with a message. */
int lasting_hold_points(const struct warden *warden);
/* Whether another context has a mount on this path of the host, or below it. */
bool lasting_is_busy(const struct open_zone *zone, const char *path);
/* Fails with a message if one of ours has been moved or removed all the same. */
int lasting_check_points(const struct warden *warden);
/* Lets go of them, and removes those that no context needs. */
void lasting_sweep(const struct warden *warden);
