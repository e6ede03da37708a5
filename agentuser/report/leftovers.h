/* Tells of the files that a context's last run left in its own home: see format/leftovers.h. */
#pragma once

#include "store/store.h"

/* Says nothing if there are none; with `quiet`, nor if all are dotted and none is lost. */
void leftovers_say(const struct context *context, bool quiet);
/* The field "home_files" of an open JSON object; null if there are none. */
void leftovers_json(const struct context *context);
