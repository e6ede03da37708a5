/* Has root make the account the owner of files of the user's. All fail with a message. */
#pragma once

#include "warden/access/state.h"

/* Makes every zone's grants, with the loans that a zone needs. */
int zones_grant(struct warden *warden);
/* Lends the context its own files from earlier runs, as far as they are still the user's. */
int loans_resume(struct warden *warden, const struct strings *paths);
/* Lends a file for one call. Gives a descriptor of it, or -1 if it cannot be lent after all. */
int loan_take(const char *path, int *ret);
/* Makes it the user's again, and closes it. If that fails, the sweep at the end does it. */
void loan_return(int *loan);
