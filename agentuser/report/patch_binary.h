/* Git's form of a binary change, for a repository whose objects are named by SHA-1. */
#pragma once

#include "report/patch_parts.h"

/* Adds both files whole, so that the patch applies either way. Fails with a message. */
int patch_add_binary(const struct side *old, const struct side *new, struct patch *patch);
