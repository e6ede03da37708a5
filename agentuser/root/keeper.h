/* The keeper: the helper process that stays with one context from its start to its end. */
#pragma once

#include "base/channel.h"
#include "root/config.h"

/* Serves a `start` request, answers included, and returns when the context has ended. */
int keep(int connection, const struct user *caller, struct message *request);
