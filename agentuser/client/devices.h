/* The question about a device that a profile lends with `ask`. It comes at the start, since only
 * then can root make the device's node. */
#pragma once

#include "survey/launch.h"

/* Asks on the terminal, and takes each device that gets no yes out of the launch. */
void devices_ask(struct launch *launch);
