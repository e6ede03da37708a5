/* Runs the program of `ask-with` for each question in turn: see agentuser-profile(5). */
#pragma once

#include "broker/broker.h"

int asker_start(struct broker *broker, struct strings *variables);
