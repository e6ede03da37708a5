/* A keeper's life. */
#pragma once

#include "base/channel.h"
#include "root/self/creds.h"

/* Serves a `start` request, answers included, and returns when the context has ended. */
int keep(int connection, const struct user *caller, struct message *request);
