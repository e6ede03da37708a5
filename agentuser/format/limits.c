#include "format/limits.h"

#include "base/error.h"

#include <sys/resource.h>

void limits_write(const struct limits *limits, struct buf *out)
{
    record_add(out, "caps", "llllll", limits->processes, limits->memory, limits->cpu,
               limits->cpu_time, limits->file_size, limits->temporary);
}

int limits_read(const struct record *record, struct limits *ret)
{
    TRY(record_get(record, 0, "llllll", &ret->processes, &ret->memory, &ret->cpu, &ret->cpu_time,
                   &ret->file_size, &ret->temporary));
    bool negative = (ret->processes | ret->memory | ret->cpu | ret->cpu_time | ret->file_size |
                     ret->temporary) < 0;
    return negative || ret->cpu > INT32_MAX ? -EBADMSG : 0;
}

static int lower(int resource, int64_t cap)
{
    struct rlimit limit;
    if (cap == 0)
        return 0;
    TRY(or_errno(getrlimit(resource, &limit)));
    limit.rlim_max = limit.rlim_max < (rlim_t)cap ? limit.rlim_max : (rlim_t)cap;
    limit.rlim_cur = limit.rlim_cur < (rlim_t)cap ? limit.rlim_cur : (rlim_t)cap;
    return or_errno(setrlimit(resource, &limit));
}

int limits_apply(const struct limits *limits, bool has_cgroup)
{
    /* The kernel counts processes by uid, so this one is for the whole context. */
    TRY(lower(RLIMIT_NPROC, limits->processes));
    TRY(lower(RLIMIT_CPU, limits->cpu_time));
    TRY(lower(RLIMIT_FSIZE, limits->file_size));
    /* Not the address space: Go, Java and node reserve far more than they use. */
    return lower(RLIMIT_DATA, has_cgroup ? 0 : limits->memory);
}
