/* The files that the agent's processes have open for writing. */
#pragma once

#include "warden/access/state.h"

/* Appends, as format/written.h has them, those that are `wanted` and that the agent owns on the
 * mount through which it has them. So a descriptor that it inherited from the user is left out. */
void holders_list(const struct warden *warden, bool (*wanted)(const struct node *node),
                  struct buf *out);
