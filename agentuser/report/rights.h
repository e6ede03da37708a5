/* What `agentuser explain` tells an agent of its whole context. */
#pragma once

#include "survey/launch.h"

void rights_print(const struct launch *launch, bool json);
