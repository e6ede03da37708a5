#include "terminal/pump.h"

#include "base/error.h"

#include <fcntl.h>
#include <unistd.h>

enum { PTY_BYTES = 256 << 10 };

static bool is_empty(const struct pump *pump)
{
    return pump->start == pump->end;
}

struct pollfd pump_watch(const struct pump *pump)
{
    return is_empty(pump) ? (struct pollfd){pump->from, POLLIN, 0}
                          : (struct pollfd){pump->to, POLLOUT, 0};
}

/* How much was read, or -errno. */
static int fill(struct pump *pump)
{
    int size = or_errno(read(pump->from, pump->data, sizeof pump->data));
    TRY(size);
    pump->start = 0;
    pump->end = (size_t)size;
    if (pump->filter)
        pump->filter(pump, pump->owner);
    return size;
}

static int flush(struct pump *pump)
{
    int size = or_errno(write(pump->to, pump->data + pump->start, pump->end - pump->start));
    if (size == -EAGAIN || size == -EINTR)
        return 0;
    TRY(size);
    pump->start += (size_t)size;
    return 0;
}

int pump_step(struct pump *pump)
{
    if (is_empty(pump)) {
        int size = fill(pump);
        if (size <= 0)
            return size == -EAGAIN || size == -EINTR;
    }
    TRY(flush(pump));
    return 1;
}

int pump_drain(struct pump *pump)
{
    int capacity = fcntl(pump->from, F_GETPIPE_SZ);
    for (int left = capacity > 0 ? capacity : PTY_BYTES, size;; left -= size) {
        while (!is_empty(pump)) {
            struct pollfd watch = pump_watch(pump);
            TRY(or_errno(TEMP_FAILURE_RETRY(poll(&watch, 1, -1))));
            TRY(flush(pump));
        }
        size = left > 0 ? fill(pump) : 0;
        if (size <= 0)
            return 0;
    }
}
