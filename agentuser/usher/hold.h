/* Holds a command back until the owner's search for secrets is over. Meanwhile it is traced, and
 * may load itself and exit. At its first call that could reach a zone or start a thread, it waits.
 */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

struct hold {
    int release; /* readable once the search is over; -1 from then on */
    bool traced;
    bool parked;
    int signal; /* to deliver when it goes on */
};

/* Waits for that descriptor, which may be -1. */
void hold_wait(int release);
/* Whether that would wait. */
bool hold_is_on(int release);
/* For the command, before its exec. Where tracing is refused, it waits here. */
void hold_submit(int release);
/* For its parent: takes a stop of the command, or says that it is none of the hold's. */
bool hold_take_stop(struct hold *hold, pid_t command, int signal);
/* For when `release` has become readable. */
void hold_end(struct hold *hold, pid_t command);
/* The signal by which someone is trying to end a parked command, or 0. */
int hold_interruption(const struct hold *hold, pid_t command);
