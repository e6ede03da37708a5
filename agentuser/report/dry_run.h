/* A launch as --dry-run prints it. */
#pragma once

#include "survey/launch.h"

/* It shows no variable's value. */
void launch_print(const struct launch *launch, bool json);
