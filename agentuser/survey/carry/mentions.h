/* The files that a carried file needs: those that instructions import, and the scripts of hooks. */
#pragma once

#include "survey/carry/job.h"

/* Each adds what it finds to the job. `real` is the mentioning file's path, free of symlinks. */
void mentions_in_instructions(struct job *job, const struct pending *file, const char *real,
                              const char *text);
void mentions_in_setting(struct job *job, const struct pending *file, const char *real,
                         const char *text);
