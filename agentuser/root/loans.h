/* Makes the account the owner of some of the user's files for a whole run. The ledger has them
 * first. Both fail with a message. */
#pragma once

#include "root/live.h"

/* Lends the context its own files from earlier runs, as far as they are still the user's. */
int loans_resume(struct live *live, const struct strings *paths);
/* With no mounts, a sticky parent is what keeps a guarded file in place. The files beside it must
 * then be the agent's, or it could not replace them, as git does its index. */
int loans_for_siblings(struct live *live, const struct place *place);
