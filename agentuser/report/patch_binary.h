/* Git's form of a binary change. */
#pragma once

#include "report/patch_parts.h"

/* The form that suits the repository at or above a directory. With none, it is git's default. */
enum binary_form patch_binary_form(const char *directory);
/* Adds both files whole, so that the patch applies either way. Fails with a message. */
int patch_add_binary(const struct side *old, const struct side *new, enum binary_form form,
                     struct patch *patch);
