/* Commands that run as the user. The agent's request:
 *
 *   command DIRECTORY REASON TYPED + a sealed file of words, each ended by a NUL
 *                      TYPED is 1 if it was just typed, and 0 if it was asked for.
 *   -> local [WHY LINE...]   Only if TYPED: no rule is about it, so the agent runs it itself.
 *   -> hook PRE_PUSH SUBMODULES + two FIFOs
 *                      For a push, with 1 for each check that is due. The first FIFO brings the
 *                      remote's name, pre-push's input and an empty line. The agent answers on the
 *                      second: y to go on, or n.
 *   -> output + two pipes
 *   -> exited STATUS
 *   -> pack GIT_DIR + a pack              What git brought. The agent stores it, with its own
 *   -> refs GIT_DIR + update-ref's input  rights.
 *   -> fetched GIT_DIR + FETCH_HEAD
 *   -> upstream GIT_DIR KEY VALUE
 *
 * The command is killed if the agent sends anything more, or hangs up. */
#pragma once

#include "broker/broker.h"

int commands_serve(struct broker *broker, int connection, struct message *request);
/* Waits a moment for those under way to be killed and tidied away. */
void commands_stop(struct broker *broker);
