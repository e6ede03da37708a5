/* A directory's rename changes every path below it. These journal all that lies in `from`, under
 * both its names. They fail with a message. */
#pragma once

#include "warden/look/locate.h"

/* `check` sees each name first, and says whether it is to be read again. */
int move_note_before(struct warden *warden, const struct resolved_name *from,
                     const struct resolved_name *to,
                     bool (*check)(const struct resolved_name *spot));
/* `is_open` says whether the agent has a file open for writing. */
int move_note_after(struct warden *warden, const struct resolved_name *from,
                    const struct resolved_name *to, bool (*is_open)(uint64_t identity));
