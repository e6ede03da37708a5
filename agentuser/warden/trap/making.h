/* Makes a new file or directory for the agent, so that it has its tag before anyone can see it. */
#pragma once

#include "warden/trap/call.h"

/* Judges a call that would make `call->spot`, and makes it if a tag is due. `flags` are
 * change_flags. Returns the verdict. */
int judge_making(struct trapped_call *call, unsigned flags);
