/* Runs a context's services, and leads each request to the module that serves it. */
#pragma once

#include "broker/broker.h"

/* Starts its services, and adds what they need in the agent's environment. Fails with a message. */
int broker_start(struct broker *broker, struct strings *variables);
/* Its context is over: stops the services, and closes its descriptors. */
void broker_stop(struct broker *broker);
