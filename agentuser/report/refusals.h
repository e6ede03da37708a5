/* The summary's part on the changes that were refused in a context's latest run. */
#pragma once

#include "store/store.h"

/* A few lines on stderr, each with the option that would allow what it names. */
void refusals_say(const struct context *context);
/* The same as fields of an open JSON object. */
void refusals_json(const struct context *context);
