/* What is due to a file once the agent has made or written it. */
#pragma once

#include "warden/look/locate.h"

/* Gives a file that the agent wrote the context's mark, if that has one. Returns whether it did. */
bool outcome_mark(const struct warden *warden, int fd, const struct node *node);
/* Has a new file of the account's found even if the user moves it out of the zone. */
void outcome_note_own(const struct resolved_name *spot, const struct node *node);
/* Does both, tags and journals, for a new file that nobody has open. The spot has its node. */
void outcome_of_making(const struct warden *warden, const struct resolved_name *spot, int fd);
