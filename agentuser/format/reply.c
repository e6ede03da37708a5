#include "format/reply.h"

#include "base/channel.h"
#include "base/error.h"

#include <stdarg.h>

void tell(int connection, const char *key, const char *text)
{
    AUTO_BUF struct buf message = {0};
    record_add(&message, key, text ? "s" : "", text);
    channel_offer(connection, &message, NULL, 0);
}

void notify(int connection, const char *format, ...)
{
    char text[2048];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    tell(connection, "notice", text);
}

void answer(int connection, int result)
{
    tell(connection, result < 0 ? "error" : "done", result < 0 ? failure() : NULL);
}
