/* Asks root's keeper: see format/monitor.h, and the table in root/monitor.c. Any thread may. */
#pragma once

#include "base/buf.h"
#include "format/monitor.h"

struct plea {
    const char *key;
    int64_t number;
    const char *name, *text, *more;
    const int *fds;
    size_t fd_count;
    const struct buf *list; /* goes as a sealed file, in place of descriptors */
    struct buf *answer;     /* is filled from the sealed file that comes back */
    int *opened;            /* or gets the descriptor; -1 if none comes */
};
#define WITH_FD(fd) .fds = (const int[]){fd}, .fd_count = 1

/* Gives the result, or fails with the keeper's message. If the keeper is gone, so are we. */
int monitor_ask(struct plea plea);
#define ASK(...) monitor_ask((struct plea){.key = __VA_ARGS__})
/* For a request that gives a descriptor. */
int monitor_open(struct plea plea);
#define ASK_TO_OPEN(...) monitor_open((struct plea){.key = __VA_ARGS__})
/* Adds to the audit trail. Long texts are cut. */
int monitor_audit(const char *event, const char *subject, const char *detail);
