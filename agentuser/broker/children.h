/* Child contexts, which an agent starts with `agentuser run`:
 *
 *   child + a sealed file     -> variable NAME=VALUE ...          for the child's environment
 *                        -> ready ACCOUNT DIRECTORY + a connection to its usher
 *                        -> notice TEXT ...
 *                        -> done                             once the child has ended
 *
 * The sealed file holds records: `setting SECTION KEY VALUE` (see policy/subset.h), `no-files`,
 * `name NAME`, `directory PATH` and `argument TEXT`. The child ends when the requester sends
 * anything more or goes away, and when its parent ends.
 *
 * The usher takes that connection for the owner's, which allows one thing more than the child's
 * own: to set the child's default directory and variables. */
#pragma once

#include "broker/broker.h"

/* A child is served as its parent is: these are those of broker/dispatch.h. */
struct child_services {
    int (*start)(struct broker *broker, struct strings *variables);
    void (*stop)(struct broker *broker);
};

int children_serve(struct broker *broker, int connection, struct message *request,
                   const struct child_services *services);
/* Waits until the children of a context that has ended are gone too. */
void children_stop(struct broker *broker);
