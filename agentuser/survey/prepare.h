/* From a request to a launch: choose the profile, survey the machine, decide the zones. */
#pragma once

#include "survey/launch.h"

/* Reads profiles and looks at the file system, and changes nothing. For a resumed context,
 * `earlier` is its last plan and `earlier_profile` its profile's name: its zones and options hold
 * again, below the request's own. Else both are NULL. Fails with a message. */
int launch_prepare(const struct request *request, const struct plan *earlier,
                   const char *earlier_profile, struct launch *ret);
/* Makes what the plan needs on disk: the profile's lasting home. */
int launch_make_state(const struct launch *launch);
/* Hides the sockets that lead out of a network. */
void launch_hide_network_services(struct plan *plan);
/* The work tree in the plan of an earlier launch, or NULL. */
const char *launch_work_tree(const struct plan *plan);
