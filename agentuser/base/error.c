#include "base/error.h"

#include <stdarg.h>
#include <string.h>

enum { MESSAGE_SIZE = 2048 };
static _Thread_local char message[MESSAGE_SIZE];

int fail_with(int error, const char *format, ...)
{
    error = error ? abs(error) : EIO;
    char *text = NULL;
    va_list arguments;
    va_start(arguments, format);
    errno = error;
    int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    if (length < 0) {
        snprintf(message, sizeof message, "%s", strerror(error));
        return -error;
    }
    /* A long path loses its middle, so that the cause at the end stays. */
    const int half = MESSAGE_SIZE / 2 - 4;
    if (length < MESSAGE_SIZE)
        memcpy(message, text, (size_t)length + 1);
    else
        snprintf(message, sizeof message, "%.*s...%s", half, text, text + length - half);
    free(text);
    return -error;
}

const char *failure(void)
{
    return message[0] ? message : "unknown error";
}
