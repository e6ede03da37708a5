/* Reads audit trails (format/audit.h), rotated files too, and goes on where it left off. */
#pragma once

#include "format/plan.h"

struct event {
    int64_t time; /* nanoseconds since 1970 */
    unsigned owner;
    const char *context, *name, *subject, *detail;
};

struct trail {
    /* Called for each event, and for each line that holds none. */
    void (*take)(const struct event *event, void *data);
    void (*skip)(const char *path, size_t line, const char *why);
    void *data;
    /* They stay open, so that each is known again under any name. */
    struct trail_file *files;
    size_t count;
};

/* Reads what is new in this user's trail, or for root in all, file by file. Unless it is the
 * `last` look, an unfinished line waits for its end. Fails with a message. */
int trail_read(struct trail *trail, bool last);
void trail_free(struct trail *trail);
