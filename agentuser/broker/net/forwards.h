/* The ways out to the user's own services: each `forward` of [services]. The agent connects to a
 * listener of ours at the service's address, and we connect to the service as the user. */
#pragma once

#include "broker/broker.h"

/* Fails with a message; stream_stop ends it. */
int forwards_start(struct broker *broker, struct strings *variables);
