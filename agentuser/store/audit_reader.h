/* Reads audit trails (format/audit.h), rotated files too, and goes on where it left off. */
#pragma once

#include "format/plan.h"

struct audit_event {
    int64_t time; /* nanoseconds since 1970 */
    unsigned owner;
    const char *context, *name, *subject, *detail;
};

struct audit_reader {
    /* Called for each event, and for each line that holds none. */
    void (*take)(const struct audit_event *event, void *data);
    void (*skip)(const char *path, size_t line, const char *why);
    void *data;
    /* They stay open, so that each is known again under any name. */
    struct audit_file *files;
    size_t count;
};

/* Reads what is new in this user's trail, or for root in all, file by file. Unless it is the
 * `last` look, an unfinished line waits for its end. Fails with a message. */
int audit_reader_read(struct audit_reader *reader, bool last);
void audit_reader_free(struct audit_reader *reader);
