/* Where ACL grants rule, some files of the user's are never lent, such as one with several names.
 * The kernel then lets only the user link it, or take it out of a sticky directory. So in a write
 * zone the warden makes those calls, which gives the agent no right to the file itself. */
#pragma once

#include "warden/trap/call.h"

bool is_unlent(const struct trapped_call *call, const struct resolved_name *spot);
/* Makes a link, a rename or a removal that was admitted. Gives the agent's result. */
int unlent_carry_out(const struct trapped_call *call);
