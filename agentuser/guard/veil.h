/* A git config as the agent may see it, with its credentials *veiled*: a URL loses its login, and a
 * header or a token its value. The user's side keeps no other form than this, and puts the
 * credentials back just before it writes the user's file. No system calls.
 *
 * `known` is a version that the agent has. Its lines are no secret, and stay as they are. */
#pragma once

#include "guard/snapshot.h"

/* Returns whether it had any. */
bool veil(struct snapshot *config, const struct snapshot *known);
bool veil_is_needed(const struct buf *text);
/* Puts those of `real` back into a later version of its veiled form. Returns false if one has no
 * line there any more. */
bool unveil(struct snapshot *config, const struct snapshot *real, const struct snapshot *known);
