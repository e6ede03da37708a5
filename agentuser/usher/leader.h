/* The process that serves one connection, and leads its session. */
#pragma once

#include "usher/setting.h"

/* Serves `client`, starting from the defaults in `setting`. New defaults are passed on through
 * `usher`, which is -1 if this client may set none. `release` is that of usher/hold.h, or -1.
 * Returns an exit status. */
int leader_serve(int client, int usher, int release, struct setting *setting);
