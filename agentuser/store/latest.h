/* Which context last had a directory or a name, and which alone has the first eight digits of a
 * UUID, so that finding it reads no other context's record. These are symlinks in `latest`, beside
 * the stores. Each is only a hint: check it against the record that it leads to. */
#pragma once

#include "format/plan.h"

#define LATEST_NAME "latest"

bool latest_get(const char *stores, const char *key, char ret[UUID_SIZE]);
/* Fails with a message. */
int latest_set(const char *stores, const char *key, const char *uuid);
/* Removes the hint if it leads to that context. The key may be NULL. */
void latest_drop(const char *stores, const char *key, const char *uuid);

struct hint {
    const char *key, *uuid;
};
/* Leaves only these; of two with one key, the later. Returns whether that worked. */
bool latest_replace(const char *stores, const struct hint *hints, size_t count);
