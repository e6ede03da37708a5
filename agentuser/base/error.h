/* Errors travel as -errno. The place that knows the cause words it with fail(); the place that
 * handles it shows failure() once. */
#pragma once

#include "base/mem.h"

#include <errno.h>

/* Sets this thread's message: what, why, what next. "%m" is the text of `error`, which may have
 * either sign. Arguments may include failure(). Returns -|error|, never zero. */
PRINTF(2, 3) int fail_with(int error, const char *format, ...);
#define fail(...) negative(fail_with(__VA_ARGS__))

/* This thread's latest message. It holds raw file names: escape it before it is shown. */
NEVER_NULL const char *failure(void);

/* Lets compilers and analysers see that a failure is never taken for success. */
static inline int negative(int error)
{
    return error < 0 ? error : -EIO;
}

/* A system call's result, with -errno in place of -1. */
static inline int or_errno(long result)
{
    return result < 0 ? negative(-errno) : (int)result;
}

/* Returns from the caller if `call` gives an error. */
#define TRY(call)                                                                                  \
    do {                                                                                           \
        int try_ = (call);                                                                         \
        if (try_ < 0)                                                                              \
            return try_;                                                                           \
    } while (0)
