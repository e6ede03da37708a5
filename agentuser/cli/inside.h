/* The agent's end of broker/run/inspect.h. */
#pragma once

#include "survey/launch.h"

/* Has the broker run this command line, and prints what that printed. Returns its status. */
int inside_inspect(int argc, char **argv);
/* Fills a zeroed launch with the zones, profile, guarded paths and `requests` key of the context
 * that we run in. Fails with a message. */
int inside_load_rules(struct launch *ret);
