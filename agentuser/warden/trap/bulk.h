/* A thread that makes file after file with O_EXCL under the view, trapped only for the sake of
 * other zones. The witness tells of those files, and such an open can destroy nothing wherever it
 * leads. So the next ones in the same directory go on unjudged, without waiting for the lock. */
#pragma once

#include "warden/trap/call.h"

/* Whether this open is such a one, and may go on. Hold the lock. */
bool bulk_admits(const struct trapped_call *call);
/* The same with no lock, for one that follows it. */
bool bulk_goes_on(const struct seccomp_notif *call);
