#include "base/buf.h"

#include <stdarg.h>
#include <string.h>

char *buf_reserve(struct buf *buf, size_t more)
{
    if (!buf->data || buf->capacity - buf->size <= more) {
        buf->capacity = 2 * buf->size + more + 64;
        buf->data = xrealloc(buf->data, buf->capacity);
    }
    return buf->data + buf->size;
}

void buf_add(struct buf *buf, const void *bytes, size_t size)
{
    char *end = buf_reserve(buf, size);
    if (size)
        memcpy(end, bytes, size);
    end[size] = '\0';
    buf->size += size;
}

void buf_text(struct buf *buf, const char *text)
{
    buf_add(buf, text, strlen(text));
}

void buf_printf(struct buf *buf, const char *format, ...)
{
    char small[256];
    va_list arguments;
    va_start(arguments, format);
    int length = vsnprintf(small, sizeof small, format, arguments);
    va_end(arguments);
    if (length < 0)
        return;
    if ((size_t)length < sizeof small) {
        buf_add(buf, small, (size_t)length);
        return;
    }
    va_start(arguments, format);
    vsnprintf(buf_reserve(buf, (size_t)length), (size_t)length + 1, format, arguments);
    va_end(arguments);
    buf->size += (size_t)length;
}

void buf_cut(struct buf *buf, size_t size)
{
    buf->size = size;
    *buf_reserve(buf, 0) = '\0';
}

void buf_free(struct buf *buf)
{
    free_at(&buf->data);
    *buf = (struct buf){0};
}
