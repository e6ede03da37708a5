/* A build tool goes by times. If a file that something was built from comes back with its old time,
 * the product looks current. So such a file gets a new time, and every other its old one. */
#pragma once

#include "history/restore.h"

/* Before anything is changed: marks the due changes that need a new time as `retime`. */
void times_choose(struct review *review);
/* Once they are back: gives them that time. Fails with a message. */
int times_renew(struct restorer *restorer);
