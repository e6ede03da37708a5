/* Files that the agent made with O_EXCL, which destroys nothing and so needs no trap. Root's
 * witness (root/mount/witness.h) tells of each file that is written or closed. One that no trap has
 * shown is new, and is tagged and journaled like any other change. Hold the warden's lock for all
 * but arrivals_fetch. Without a witness, all these do nothing. */
#pragma once

#include "warden/look/locate.h"

/* Each new file is first offered to `divert`, and is not journaled if that takes it away. */
int arrivals_start(struct warden *warden, bool (*divert)(const struct resolved_name *spot));
/* Readable while the witness has news, or -1. */
int arrivals_bell(void);
/* The one gets a batch of that news, and the other takes in one file of it, if any is left. */
enum news { NEWS_NONE, NEWS_SOME, NEWS_MORE };
enum news arrivals_fetch(void);
bool arrivals_take_one(void);

/* Call this before the spot is noted, or a file of the agent's would pass for the user's. Returns
 * whether the journal may have moved on, so that the spot is to be read again. */
bool arrivals_check(const struct resolved_name *spot);
/* Takes in all there is. With `open_too`, that includes files that were opened and not written. */
void arrivals_sync(bool open_too);
/* Looks for files that were not where the witness said, as far as a twentieth of the time allows.
 */
void arrivals_tick(void);
