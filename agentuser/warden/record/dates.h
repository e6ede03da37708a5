/* The times of the directories in the zones, read ahead. When we hear of a file that was made with
 * no trap, its directory has lost the time that a revert is to give back. */
#pragma once

#include "warden/access/state.h"

/* Begins the reading anew, and does the top of the trees at once. */
void dates_begin(const struct warden *warden);
/* Reads on for a moment. Only the main thread may; it takes no lock of the warden's. */
void dates_continue(void);
/* Gives `directory` the times that it had before `arrival` was made in it, if they are known. */
void dates_recall(int fd, struct node *directory, const struct node *arrival);
