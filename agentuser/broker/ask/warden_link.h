/* Puts the warden's questions to the user: changes in an ask zone, and new programs.
 *
 *   exec PATH REASON    The agent asks to run or map a file that it can write. */
#pragma once

#include "broker/broker.h"

int warden_link_start(struct broker *broker, struct strings *variables);
int warden_link_serve_exec(struct broker *broker, int connection, struct message *request);
