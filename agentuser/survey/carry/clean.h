/* Makes the agent's version of one file of the user's. */
#pragma once

#include "settings/syntax.h"
#include "survey/carry/job.h"

/* Each notes what it takes out, and the files that this one needs. They fail with a message if the
 * file must be left out whole. `real` is its path, free of symlinks. */
int clean_settings(struct job *job, const struct pending *file, const char *real,
                   const struct syntax *syntax, const struct buf *original, struct value *ret);
int clean_plain(struct job *job, const struct pending *file, const char *real,
                const struct buf *original, struct buf *out);
/* Passes on a variable that holds settings like those of the job's file, less their secrets,
 * unless it is passed already. */
void clean_variable(const struct job *job, const char *name);
