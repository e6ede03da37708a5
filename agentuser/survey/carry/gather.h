/* Goes through all that one job carries: a file or a folder, and the files that those need. */
#pragma once

#include "survey/carry/job.h"

/* Fails, with a message, only for a mistake in the profile. */
int gather(struct job *job);
