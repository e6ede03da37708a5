/* Signs an agent's commit or tag, if policy/signable.h takes it and it is in the user's name.
 *
 *   sign + a sealed file with the object's text    -> signature TEXT */
#pragma once

#include "broker/broker.h"

int sign_serve(struct broker *broker, int connection, struct message *request);
