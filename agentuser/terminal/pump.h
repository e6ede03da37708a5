/* Moves bytes from one descriptor to another, as a poll loop finds them ready. */
#pragma once

#include <poll.h>
#include <stdbool.h>
#include <stddef.h>

enum { PUMP_BYTES = 65536 };

/* It does not own its descriptors. */
struct pump {
    int from, to;
    size_t start, end; /* of what was read and is not yet written */
    char data[PUMP_BYTES];
    /* If set, sees each run of bytes once it is read, and may shorten it. */
    void (*filter)(struct pump *pump, void *owner);
    void *owner;
};

/* What it waits for next. */
struct pollfd pump_watch(const struct pump *pump);
/* Reads if it is empty, and writes what it can. 1 to go on, 0 once the source has ended, or the
 * -errno of a failed write. */
int pump_step(struct pump *pump);
/* Writes out what it holds and what its non-blocking source has now. It stops after more than a
 * pipe or a pty can hold, so that a writer who lives on cannot keep it. 0 or -errno. */
int pump_drain(struct pump *pump);
