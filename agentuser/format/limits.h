/* What a profile caps for a context. Zero means no cap. */
#pragma once

#include "base/record.h"

struct limits {
    int64_t processes; /* threads count too */
    int64_t memory;    /* bytes, for all together */
    int64_t cpu;       /* per cent of one processor, for all together */
    int64_t cpu_time;  /* seconds, for each process */
    int64_t file_size; /* bytes */
    int64_t temporary; /* bytes in each scratch directory; zero is a quarter of the memory */
};

/* As the record "caps". */
void limits_write(const struct limits *limits, struct buf *out);
int limits_read(const struct record *record, struct limits *ret);
/* Lowers this process's resource limits. Without a cgroup, `memory` caps each process's data.
 * -errno. */
int limits_apply(const struct limits *limits, bool has_cgroup);
