#include "base/mem.h"

#include <errno.h>
#include <stdarg.h>
#include <string.h>
#include <unistd.h>

static _Noreturn void out_of_memory(void)
{
    fputs("agentuser: out of memory\n", stderr);
    _exit(EXIT_OWN_FAILURE);
}

void *xcalloc(size_t count, size_t size)
{
    void *memory = calloc(count ? count : 1, size ? size : 1);
    if (!memory)
        out_of_memory();
    return memory;
}

void *xrealloc(void *old, size_t size)
{
    void *memory = realloc(old, size ? size : 1);
    if (!memory)
        out_of_memory();
    return memory;
}

char *xmemdup(const void *bytes, size_t size)
{
    char *copy = xrealloc(NULL, size + 1);
    if (size)
        memcpy(copy, bytes, size);
    copy[size] = '\0';
    return copy;
}

char *xstrdup(const char *text)
{
    return xmemdup(text, strlen(text));
}

char *xconcat(const char *first, const char *second)
{
    const size_t length = strlen(first), size = strlen(second) + 1;
    char *text = xrealloc(NULL, length + size);
    memcpy(mempcpy(text, first, length), second, size);
    return text;
}

char *xprintf(const char *format, ...)
{
    char small[256], *text = NULL;
    va_list arguments;
    va_start(arguments, format);
    int length = vsnprintf(small, sizeof small, format, arguments);
    va_end(arguments);
    if (length >= 0 && (size_t)length < sizeof small)
        return xmemdup(small, (size_t)length);
    va_start(arguments, format);
    length = vasprintf(&text, format, arguments);
    va_end(arguments);
    if (length < 0 || !text)
        out_of_memory();
    return text;
}

void *array_grow(void *array, size_t count, size_t size)
{
    /* The capacity is the next power of two, so it need not be stored. */
    if (!array || (count & (count - 1)) == 0) {
        size_t bytes;
        if (__builtin_mul_overflow(count ? count : 1, 2 * size, &bytes))
            out_of_memory();
        array = xrealloc(array, bytes);
    }
    memset((char *)array + count * size, 0, size);
    return array;
}

void strings_add(struct strings *list, const char *text)
{
    if (!list->item)
        list->item = xcalloc(2, sizeof *list->item);
    list->item[list->count++] = xstrdup(text);
    list->item = array_grow(list->item, list->count, sizeof *list->item);
}

bool strings_has(const struct strings *list, const char *text)
{
    for (size_t i = 0; i < list->count; i++)
        if (strcmp(list->item[i], text) == 0)
            return true;
    return false;
}

void strings_free(struct strings *list)
{
    for (size_t i = 0; i < list->count; i++)
        free(list->item[i]);
    free(list->item);
    *list = (struct strings){0};
}

void free_at(void *address_of_pointer)
{
    int saved = errno;
    void **pointer = address_of_pointer;
    free(*pointer);
    *pointer = NULL;
    errno = saved;
}

void close_at(int *fd)
{
    int saved = errno;
    if (*fd >= 0)
        close(*fd);
    *fd = -1;
    errno = saved;
}

void fclose_at(FILE **file)
{
    int saved = errno;
    if (*file)
        fclose(*file);
    *file = NULL;
    errno = saved;
}
