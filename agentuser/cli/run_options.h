/* The options of run, create and explain. Most stand for a key of a profile. */
#pragma once

#include "survey/launch.h"

/* Fails with a message for the first usage error. The options after it are still read, since they
 * say how to tell of it. */
int request_parse(int argc, char **argv, struct request *ret);
/* The lines of --help for these options. */
extern const char request_help[];
