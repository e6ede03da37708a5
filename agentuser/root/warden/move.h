/* A directory's rename changes every path below it. These journal all that lies in `from`, under
 * both its names. They fail with a message. */
#pragma once

#include "root/warden/locate.h"

int move_note_before(struct live *live, const struct spot *from, const struct spot *to);
int move_note_after(struct live *live, const struct spot *from, const struct spot *to);
