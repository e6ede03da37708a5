/* Takes a plan to a running context: account, PAM session, mounts, the warden and the usher. */
#pragma once

#include "root/keeper.h"

/* `plan` is the sealed file that the plan came in. The warden does the rest, and asks for `ready`.
 * Fails with a message; the caller then ends the context, if it has a ledger. */
int launch(struct keeper *keeper, int plan);
