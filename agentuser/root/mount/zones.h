/* Checks a plan's zones and opens them with the user's rights. Both fail with a message. */
#pragma once

#include "root/keeper.h"

/* Adds them to `zones`. Also hides what is always hidden. */
int zones_open(const struct keeper *keeper, const struct plan *plan, struct zones *zones);
/* Hides what lies beside the way to a zone behind a directory that is closed to other users. */
int zones_hide_closed(struct keeper *keeper);
