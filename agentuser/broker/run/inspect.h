/* What an agent may learn of its own context.
 *
 *   inspect DIRECTORY + a sealed file of words, each ended by a NUL
 *                              -> inspected STATUS + its output + its errors
 *       Runs a command of agentuser's own, as the user. cli/main.c has the list of those that
 *       may run, and client/sight.h what they may show.
 *   rules                      -> rules PROFILE REQUESTS + a plan's file + a sealed file of guarded
 *                              paths, each ended by a NUL. REQUESTS is that key's ruling.
 *       The zones as they are now, less those that would give a hidden name away. */
#pragma once

#include "broker/broker.h"

int inspect_serve(struct broker *broker, int connection, struct message *request);
int inspect_serve_rules(struct broker *broker, int connection, struct message *request);
