/* The one writer of format/refusals.h. What cannot be written is dropped. */
#pragma once

#include "format/refusals.h"
#include "warden/access/state.h"

/* Unless the path is noted already, or means nothing to the user. `cause` may be NULL. */
void refusals_add(const struct warden *warden, enum refusal_kind kind, const char *act,
                  const char *path, const char *cause);
/* A program may try a path, make its directory, and try again. */
void refusals_withdraw(const struct warden *warden, const char *path);
