/* Pasted text as the path of one file, in the forms that terminals and file managers send. Pure. */
#pragma once

#include "base/mem.h"

/* Adds each path that the text may stand for, the likeliest first. Each starts with / or ~/. */
void pasted_path_readings(const char *text, size_t size, struct strings *out);
/* Whether text that starts like this is worth a look, or a wait for its rest. */
bool pasted_path_may_start(const char *text, size_t size);
/* A path as a terminal would drop it, to be freed. */
NEVER_NULL char *pasted_path_quote(const char *path);
