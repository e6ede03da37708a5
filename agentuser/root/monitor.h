/* All that the warden can ask of root: see format/monitor.h. */
#pragma once

#include "base/channel.h"
#include "root/keeper.h"

/* Checks a request, does it, and answers without waiting. False if the warden must be ended. */
bool monitor_serve(struct keeper *keeper, struct message *message);
