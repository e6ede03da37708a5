/* What a profile caps for a context. Zero means no cap. */
#pragma once

#include "base/record.h"

struct caps {
    int64_t processes; /* threads count too */
    int64_t memory;    /* bytes, for all together */
    int64_t cpu;       /* per cent of one processor, for all together */
    int64_t cpu_time;  /* seconds, for each process */
    int64_t file_size; /* bytes */
    int64_t temporary; /* bytes in each scratch directory; zero is a quarter of the memory */
};

/* As the record "caps". */
void caps_write(const struct caps *caps, struct buf *out);
int caps_read(const struct record *record, struct caps *ret);
/* Lowers this process's resource limits. Without a cgroup, `memory` caps each process's data.
 * -errno. */
int caps_apply(const struct caps *caps, bool has_cgroup);
