/* Makes the mount points for a plan's zones in its lasting home: root makes nothing there. */
#pragma once

#include "format/plan.h"

/* `ret_holder` gets a descriptor, or -1, that keeps them in place. Close it once the warden knows
 * the zones. What an agent has put in their way is moved aside, which is said. Fails with a
 * message. */
int home_points_make(const struct plan *plan, int *ret_holder);
/* Makes the missing directories above a file that is to be planted in a lasting home. Were they an
 * agent's, no other context could enter them without the view. A failure shows at the planting. */
void home_make_parents(const struct plan *plan, const char *name);
