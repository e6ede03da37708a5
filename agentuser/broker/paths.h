/* More of the user's files for a live context.
 *
 *   path read|write PATH REASON    PATH is absolute, or starts with "~" for the user's home. */
#pragma once

#include "broker/broker.h"

int paths_serve(struct broker *broker, int connection, struct message *request);
/* Brings the zones of its plan up to date with grants and revocations. Fails with a message. */
int paths_refresh(struct broker *broker);
