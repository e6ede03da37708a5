/* Where run --report leads: a file, which may lie where the agent can write, or a descriptor.
 * All fail with a message. After a failure nothing is written there. */
#pragma once

#include "format/plan.h"

#include <time.h>

struct report_file {
    char *path;    /* clean, and at the start with no symlink in it; NULL for a pipe or the like */
    int fd;        /* -1 unless a descriptor or a device was named */
    bool in_reach; /* the agent can write there */
    struct timespec opened;
};
#define REPORT_FILE_NONE ((struct report_file){.fd = -1})

/* Changes nothing. */
int report_file_open(const char *name, struct report_file *ret);
bool report_file_is_open(const struct report_file *file);
/* Removes an earlier report, which a run that is killed must not leave as its own. */
int report_file_clear(struct report_file *file);
/* Refuses a place where an agent with that plan could have the last word. */
int report_file_check(struct report_file *file, const struct plan *plan, bool stays_live);
/* For when the agent is gone. Whatever it has put at that name, or on the way there, gives way. */
int report_file_write(const struct report_file *file, const struct buf *text);
void report_file_close(struct report_file *file);
#define AUTO_REPORT_FILE CLEANUP(report_file_close)
