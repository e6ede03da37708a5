/* Puts one file together from three parts: what is the agent's own in its copy, the user's file on
 * top of that, and what the profile adds on top of both. */
#pragma once

#include "survey/carry/job.h"

/* `original` is NULL if the user has no such file. Fails, with a message, only for a mistake in the
 * profile. */
int compose_file(struct job *job, const struct pending *file, const struct found *found,
                 const struct buf *original);
