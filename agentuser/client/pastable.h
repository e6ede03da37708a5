/* Whether a paste may open a file to the agent. It goes by the rules as they were read at the
 * start, since an agent may be able to write its profile. */
#pragma once

#include "survey/launch.h"
#include "survey/trust.h"

enum pastable {
    PASTABLE_YES,
    PASTABLE_IF_CONFIRMED, /* it lies behind a symlink that an earlier agent could have made */
    PASTABLE_GIVEN,        /* the agent has it, but perhaps not by the name that was pasted */
    PASTABLE_NEEDLESS,     /* the agent has the file, or a version of its own */
};

/* For a regular file. `trust` has the context's present plan first. Fails with the reason why not.
 */
int pastable_judge(const struct launch *launch, const struct trust *trust,
                   const struct user_dirs *user, const struct found *file);
