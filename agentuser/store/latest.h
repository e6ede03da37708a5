/* Which context last had a directory or a name, so that finding it reads no other context's record.
 * These are symlinks in `latest`, beside the stores. Each is only a hint: check it against the
 * record that it leads to. */
#pragma once

#include "format/plan.h"

bool latest_get(const char *stores, const char *key, char ret[UUID_SIZE]);
/* Fails with a message. */
int latest_set(const char *stores, const char *key, const char *uuid);
/* Removes the hint if it leads to that context. The key may be NULL. */
void latest_drop(const char *stores, const char *key, const char *uuid);
