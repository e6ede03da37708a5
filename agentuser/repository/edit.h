/* Has git bring the mirror to the goal. Both fail with a message. */
#pragma once

#include "repository/repository.h"

/* The refs, HEADs and stashes, from how they are now. */
int edit_refs(struct repository *repository);
/* A checkout's index, from whichever the mirror has. Returns whether that changed it. */
int edit_index(struct repository *repository, size_t checkout);
