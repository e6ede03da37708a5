/* What every context is kept from on this machine, whatever its profile: homes, media, and the
 * services that act for any local account. */
#pragma once

#include "policy/zones.h"
#include "survey/user_dirs.h"

void machine_claim(const struct user_dirs *user, struct claims *claims);
