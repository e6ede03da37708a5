/* Which of the user's files may be carried. An agent that once worked in the user's dotfiles may
 * have left a link or an import there, to be handed its target at a later start. */
#pragma once

#include "survey/carry/job.h"

/* Why not, or NULL. */
const char *admit_objection(struct job *job, const struct pending *file, const struct found *found);
/* Whether the file `from` may lead on to `to`. Neither has a symlink in it but the last part. */
bool admit_reference(const struct job *job, const char *from, const char *to);
/* Whether a zone, and not the agent's home, rules that place. */
bool admit_is_zoned(const struct job *job, const char *target);
