/* The passwords in the user's proxy variables, where the context shares the user's network. */
#pragma once

#include "survey/launch.h"

/* The section of the terms that names each variable for which the broker is to stand in. */
#define PROXY_TERMS "proxy"

/* Takes each variable with a login out of the environment, and leaves it to the broker. One that
 * the broker cannot serve, or that `named` has, stays, with a notice. */
void proxies_withhold(const struct strings *named, struct launch *launch);
