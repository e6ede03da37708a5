/* Decides for each database as a whole: all its files go back, or none does. */
#pragma once

#include "history/databases.h"

/* Selects the rest of each database that has a selected file. */
void whole_select(struct databases *databases);
/* Finds the databases and does the same. It also makes a change of each file that someone else has
 * added to one or changed in one, which must go too if the agent's work does. For that it may make
 * the review anew, and select `paths` in it: so call it first. Fails with a message. */
int whole_prepare(struct review *review, const struct strings *paths, struct databases *ret);
/* Leaves each database that is in use, or that has changed since whole_prepare. */
void whole_check(struct review *review, struct databases *databases);
/* Leaves the rest of each database that has a file left. Says whether there was any, as others may
 * then have to be left too. */
bool whole_settle(struct review *review, struct databases *databases);
