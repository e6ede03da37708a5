/* Child contexts, which an agent starts with `agentuser run`:
 *
 *   child + a parcel     -> variable NAME=VALUE ...          for the child's environment
 *                        -> ready ACCOUNT DIRECTORY + a connection to its usher
 *                        -> notice TEXT ...
 *                        -> done                             once the child has ended
 *
 * The parcel holds records: `setting SECTION KEY VALUE` (see policy/subset.h), `no-files`,
 * `name NAME`, `directory PATH` and `argument TEXT`. The child ends when the requester sends
 * anything more or goes away, and when its parent ends.
 *
 * The usher takes that connection for the owner's, which allows one thing more than the child's
 * own: to set the child's default directory and variables. */
#pragma once

#include "broker/broker.h"

int children_serve(struct broker *broker, int connection, struct message *request);
/* Waits until the children of a context that has ended are gone too. */
void children_stop(struct broker *broker);
