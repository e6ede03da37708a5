/* Our copy of root's table of zones. */
#pragma once

#include "warden/access/state.h"

/* Fetches it anew, and opens the zones that we work in. Fails with a message. */
int table_load(struct warden *warden);
/* The number by which root knows one of them. */
int64_t table_number(const struct warden *warden, const struct open_zone *zone);
