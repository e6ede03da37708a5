/* Holds the [services] lines of a launch against the machine. */
#pragma once

#include "survey/launch.h"
#include "survey/user_dirs.h"

/* Puts real paths into those lines, and a line for each device in place of a directory of them.
 * Then lists the services in the plan. Fails with a message if one of the `options` cannot be had.
 */
int services_settle(const struct user_dirs *user, const struct terms *options,
                    struct launch *launch);
