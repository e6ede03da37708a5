/* Where the warden answers a call itself, the kernel has checked nothing of it. So this looks for
 * what the kernel would have refused first, in the kernel's order. A call that is let through never
 * comes here. */
#pragma once

#include "warden/trap/call.h"

/* What the kernel would say before it came to the warden's `verdict`, or else that verdict. */
int faults_before(const struct trapped_call *call, int verdict);
