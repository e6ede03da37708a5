/* Makes a new file or directory for the agent, so that it has its tag before anyone can see it. */
#pragma once

#include "warden/trap/call.h"

/* Judges a call that would make `call->spot`, and makes it if a tag is due. `flags` are
 * change_flags. Returns the verdict. */
int judge_making(struct trapped_call *call, unsigned flags);
/* For a link that was admitted. With AT_EMPTY_PATH the kernel refuses a descriptor that someone
 * else has opened, as we may have; so we make that link, as the agent could through /proc. */
int making_link(const struct trapped_call *call);
