/* The certificate authorities that the user's variables name, for the TLS that the broker speaks.
 */
#pragma once

#include "broker/broker.h"
#include "broker/net/libcurl.h"

/* Reads their files, before any grant can let an agent write them. It must come before the services
 * that use them. */
int authorities_start(struct broker *broker, struct strings *variables);
/* Has a transfer verify its host: by `own` alone, which is PEM, or with NULL as the user's curl
 * would. False on failure. */
bool authorities_apply(CURL *curl, const char *own);
/* What to add to the message of a failed transfer, after a blank; or "". */
const char *authorities_hint(CURLcode code);
