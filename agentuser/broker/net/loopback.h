/* TCP on a loopback: that of a context's network, or with a NULL broker the user's. */
#pragma once

#include "broker/broker.h"

/* A socket that listens at that port of 127.0.0.1 or ::1. Fails with a message, and with the
 * system's error. */
int loopback_listen(struct broker *broker, int family, int port);
/* A non-blocking connection to either address, or -errno. */
int loopback_connect(struct broker *broker, int port);
